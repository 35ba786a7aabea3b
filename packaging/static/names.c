/* A host's nsswitch.conf names modules such as systemd, sss and mdns4, which glibc would load from
 * that host and which fit only that host's glibc. These two sources are built in. */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_sources(void)
{
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("services", "files");
}
