/* The Python processes in reach. Texts are as the processes gave them. */
#pragma once

#include <sys/types.h>

enum pp_attachable { PP_ATTACHABLE, PP_ATTACH_DENIED, PP_ATTACH_UNSUPPORTED };

struct pp_survey_entry {
    pid_t pid, parent;
    uid_t uid;
    char *user, *command;
    char *python, *container; /* NULL if unknown, or if there is none. */
    enum pp_attachable attachable;
    char *reason; /* Why not, and what would help; or NULL. */
};

struct pp_survey {
    struct pp_survey_entry *entries; /* An array of containers.h, by process id. */
    int unreadable;                  /* Processes left out, of which any might embed Python. */
};
