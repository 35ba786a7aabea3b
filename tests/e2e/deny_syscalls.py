"""Usage: deny_syscalls.py NAME[,NAME...] COMMAND...

Runs the command under a seccomp filter that fails those system calls with EPERM.
"""

import ctypes
import errno
import os
import signal
import sys

ALLOW, FAIL = 0x7FFF0000, 0x00050000 | errno.EPERM


def deny(names):
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    for name in names:
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        if seccomp.seccomp_rule_add_array(rules, FAIL, number, 0, None):
            sys.exit(f"no such system call: {name}")
    if seccomp.seccomp_load(rules):
        sys.exit("the kernel refused the seccomp filter")


if __name__ == "__main__":
    deny(sys.argv[1].split(","))
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
