#include "base/file.h"

#include <errno.h>
#include <string.h>

#include "base/resource.h"

bool pp_make_folder(const char *folder, mode_t mode)
{
    PP_AUTO(pp_drop_memory) char *path = pp_strdup(folder);
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return !mkdir(path, mode) || errno == EEXIST;
}

struct pp_short_text pp_fd_path(int fd)
{
    struct pp_short_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}
