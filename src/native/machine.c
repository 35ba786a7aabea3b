#include "native/machine.h"

#include <sys/syscall.h>

bool pp_call_is_fragile(long number)
{
#ifdef SYS_epoll_wait /* Newer architectures have only the calls that superseded it. */
    if (number == SYS_epoll_wait)
        return true;
#endif
    return number == SYS_epoll_pwait || number == SYS_epoll_pwait2 ||
           number == SYS_rt_sigtimedwait || number == SYS_semop || number == SYS_semtimedop ||
           number == SYS_io_getevents || number == SYS_io_uring_enter || number == SYS_write ||
           number == SYS_writev || number == SYS_sendto || number == SYS_sendmsg;
}
