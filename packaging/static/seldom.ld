/* Moves what a plain recording never touches into segments of its own. The kernel maps a file's
 * cached pages in blocks of up to 2 MB, but never across a segment's end. Mixed in with the rest,
 * these libraries would double the resident memory. Not libmicrohttpd: it has a constructor. */
SECTIONS
{
    .seldom.text ALIGN(CONSTANT(MAXPAGESIZE)) : {
        /* OpenSSL examines the processor when the program starts. */
        EXCLUDE_FILE(*:*cpuid.o *:*armcap.o) *libcrypto.a:(.text .text.*)
        *libssl.a:(.text .text.*) *libcurl.a:(.text .text.*)
        *libnghttp2.a:(.text .text.*)
        *libunwind*.a:(.text .text.*) *libelf.a:(.text .text.*) *libiberty.a:(.text .text.*)
        *libncursesw.a:(.text .text.*) *libtinfo.a:(.text .text.*)
    }
    .seldom.rodata ALIGN(CONSTANT(MAXPAGESIZE)) : {
        EXCLUDE_FILE(*:*cpuid.o *:*armcap.o) *libcrypto.a:(.rodata .rodata.*)
        *libssl.a:(.rodata .rodata.*)
        *libcurl.a:(.rodata .rodata.*) *libnghttp2.a:(.rodata .rodata.*)
        *libtinfo.a:(.rodata .rodata.*)
        */notices.o(.rodata) */static/locale.o(.rodata) */html_assets.o(.rodata .rodata.*)
    }
}
INSERT AFTER .rodata;
