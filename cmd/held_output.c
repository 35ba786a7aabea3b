#include "cmd/held_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/resource.h"
#include "cmd/messages.h"
#include "cmd/options/target.h"

enum { STREAMS = 3 };

int held_output_begin(struct session *session, const struct target_options *target, FILE **held)
{
    PP_AUTO(pp_drop_fd) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || !(*held = tmpfile())) {
        struct pp_error error;
        pp_fail(&error, PP_ERROR_SYSTEM,
                "cannot hold the command's output in /tmp: %s; start it apart, and use --pid",
                strerror(errno));
        return report_error(&error);
    }
    fcntl(fileno(*held), F_SETFD, FD_CLOEXEC);
    int saved[STREAMS];
    for (int fd = 0; fd < STREAMS; fd++)
        if ((saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STREAMS) : -1) >= 0)
            dup2(fd == STDIN_FILENO ? nothing : fileno(*held), fd);
    int status = session_begin(session, target, false);
    for (int fd = 0; fd < STREAMS; fd++) {
        if (saved[fd] >= 0)
            dup2(saved[fd], fd);
        pp_drop_fd(&saved[fd]);
    }
    return status;
}

void held_output_replay(FILE *held, off_t *replayed)
{
    char chunk[4096];
    for (ssize_t size; held && (size = pread(fileno(held), chunk, sizeof chunk, *replayed)) > 0;
         *replayed += size)
        fwrite(chunk, 1, size, stdout);
    fflush(stdout);
}
