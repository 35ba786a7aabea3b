#include "profile/load.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <iconv.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/gzip.h"
#include "profile/folded.h"
#include "profile/limits.h"
#include "profile/pprof.h"

static bool starts_with(const char *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && !strncasecmp(bytes, prefix, strlen(prefix));
}

/* pprof has the tag of an id or of a sample, or an empty string, among its first bytes. */
static bool is_binary(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < MIN(size, 256); i++)
        if (bytes[i] < '\t' || bytes[i] == 0x12)
            return true;
    return false;
}

/* Those after the byte order mark, as an stb_ds array. iconv's UTF-16 is a shared module, which a
 * static binary cannot load. */
static wchar_t *utf16_characters(const unsigned char *bytes, size_t size)
{
    const bool high_first = bytes[0] == 0xfe;
    wchar_t *characters = NULL;
    for (size_t i = 2; i + 1 < size; i += 2) {
        const wchar_t unit = bytes[i + !high_first] << 8 | bytes[i + high_first];
        if (unit >> 10 == 0xdc00 >> 10 && characters && arrlast(characters) >> 10 == 0xd800 >> 10)
            arrlast(characters) = 0x10000 + ((arrlast(characters) & 0x3ff) << 10 | (unit & 0x3ff));
        else
            arrput(characters, unit);
    }
    return characters;
}

/* What Windows PowerShell's `>` writes. */
static struct pp_profile *parse_utf16(const char *bytes, size_t size, struct pp_error *error)
{
    size_t room = size / 2 * 3;
    PP_AUTO(pp_drop_memory) char *text = pp_alloc(room);
    char *end = text;
    PP_AUTO(pp_drop_array)
    wchar_t *characters = utf16_characters((const unsigned char *)bytes, size);
    char *next = (char *)characters;
    size_t left = arrlenu(characters) * sizeof *characters;
    iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
    bool opened = (intptr_t)converter != -1;
    bool converted =
        opened && size % 2 == 0 && iconv(converter, &next, &left, &end, &room) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    if (converted)
        return pp_folded_read(text, end - text, error);
    pp_fail(error, PP_ERROR_INPUT, "its UTF-16 text cannot be read; save it as UTF-8");
    return NULL;
}

static struct pp_profile *parse_pprof(const char *bytes, size_t size, struct pp_error *error)
{
    struct pp_profile *profile = pp_pprof_read(bytes, size, error);
    bool alternates = size >= 8;
    for (size_t i = 1; alternates && i < 8; i++)
        alternates = !bytes[i] != !bytes[i - 1];
    if (!profile && alternates)
        pp_fail(error, PP_ERROR_INPUT, "it is UTF-16 with no byte order mark; save it as UTF-8");
    return profile;
}

struct pp_profile *pp_profile_parse(const void *bytes, size_t size, struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) void *inflated = NULL;
    if (pp_is_gzip(bytes, size) &&
        !(bytes = inflated = pp_gunzip(bytes, size, PP_MAX_FILE_BYTES, &size, error)))
        return NULL;
    if (starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff"))
        return parse_utf16(bytes, size, error);
    /* marshal's dict, whose first key is a tuple of three. No protobuf begins like that. */
    const unsigned char *start = bytes;
    if (size > 2 && (start[0] & 0x7f) == '{' && (start[1] & 0x7f) == ')' && start[2] == 3) {
        pp_fail(error, PP_ERROR_INPUT,
                "it holds cProfile's statistics, which have no stacks; record the program with "
                "`pyprof record`");
        return NULL;
    }
    if (is_binary(bytes, size))
        return parse_pprof(bytes, size, error);
    static const char *const views[] = {"{\"", "[{", "<!doctype", "<?xml", "<svg"};
    for (size_t i = 0; i < PP_COUNT(views); i++)
        if (starts_with(bytes, size, views[i])) {
            pp_fail(error, PP_ERROR_INPUT,
                    "it is JSON, HTML or SVG, which cannot be read back; give a pprof file "
                    "(.pb.gz) or folded stacks");
            return NULL;
        }
    return pp_folded_read(bytes, size, error);
}

static bool read_all(int fd, char **bytes, struct pp_error *error)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return pp_fail(error, PP_ERROR_SYSTEM, "%s; check the path", strerror(errno));
    for (size_t size = status.st_size;; size = arrlenu(*bytes)) {
        if (!pp_within_limit(size, PP_MAX_FILE_BYTES, "bytes", error))
            return false;
        arrsetcap(*bytes, size + 4096);
        size_t room = MIN(arrcap(*bytes), PP_MAX_FILE_BYTES + 1) - arrlenu(*bytes);
        ssize_t count = read(fd, *bytes + arrlen(*bytes), room);
        if (count <= 0)
            return !count || pp_fail(error, PP_ERROR_SYSTEM, "%s", strerror(errno));
        stbds_header(*bytes)->length += count;
    }
}

struct pp_profile *pp_profile_load(const char *path, struct pp_error *error)
{
    bool is_stdin = !strcmp(path, "-");
    PP_AUTO(pp_drop_fd) int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    PP_AUTO(pp_drop_array) char *bytes = NULL;
    struct pp_profile *profile =
        read_all(fd, &bytes, error) ? pp_profile_parse(bytes, arrlenu(bytes), error) : NULL;
    if (!profile)
        pp_error_wrap(error, "cannot read %s", is_stdin ? "standard input" : path);
    return profile;
}

static bool list_matching(const char *folder, const char *pattern, char ***paths,
                          struct pp_error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return pp_fail(error, PP_ERROR_SYSTEM, "cannot list %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_type != DT_DIR &&
            !fnmatch(pattern, entries[i]->d_name, FNM_EXTMATCH | FNM_CASEFOLD | FNM_PERIOD))
            arrput(*paths, pp_format("%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool pp_profile_list_files(const char *path, char ***paths, struct pp_error *error)
{
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode)) {
        arrput(*paths, pp_strdup(path));
        return true;
    }
    /* Folded stacks beside pprof files are most likely made from them, and would count twice. */
    static const char *const patterns[] = {"*.@(pb|pprof|prof)?(.gz)",
                                           "*.@(folded|collapsed)?(.gz)"};
    size_t known = arrlenu(*paths);
    for (size_t i = 0; i < PP_COUNT(patterns) && arrlenu(*paths) == known; i++)
        if (!list_matching(path, patterns[i], paths, error))
            return false;
    return arrlenu(*paths) > known ||
           pp_fail(error, PP_ERROR_INPUT,
                   "no file in %s ends in .pb.gz, .pprof, .prof, .pb, .folded or .collapsed; name "
                   "the files themselves",
                   path);
}
