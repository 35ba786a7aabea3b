#include "proc/containers/container.h"

#include <stdio.h>
#include <string.h>

enum { ID_DIGITS = 64, SHORT_ID_DIGITS = 12 };

static const char DIGITS[] = "0123456789abcdef", LXC_PREFIX[] = "/lxc.payload.";

void pp_container_name(const char *cgroups, char name[PP_CONTAINER_NAME_SIZE])
{
    *name = '\0';
    const char *lxc = strstr(cgroups, LXC_PREFIX);
    if (lxc) {
        lxc += strlen(LXC_PREFIX);
        snprintf(name, PP_CONTAINER_NAME_SIZE, "%.*s", (int)strcspn(lxc, "/\n"), lxc);
    }
    /* Runtimes wrap the id in words of their own. Where containers nest, the last is the closest.
     */
    for (const char *run = cgroups; *(run += strcspn(run, DIGITS)); run += strspn(run, DIGITS))
        if (strspn(run, DIGITS) == ID_DIGITS)
            snprintf(name, PP_CONTAINER_NAME_SIZE, "%.*s", SHORT_ID_DIGITS, run);
}
