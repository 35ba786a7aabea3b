"""Usage: shipped.py WAY

Runs this interpreter again, as it might have been shipped. That prints its process id as we see it,
its version, the address of its code type, and its main thread's pthread_t and id; then waits for
the end of its input. Exits with 77 where the way cannot be tried.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

setting = sysconfig.get_config_var
PROGRAM = os.path.realpath(sys.executable)
# It imports only what is built in or pure Python: a program that exports nothing can load no more.
TARGET = """
import os, sys, threading
pid = os.readlink("/proc/self")
{}
print(pid, sys.version.split()[0], id(type((lambda: 0).__code__)), threading.get_ident(),
      threading.get_native_id(), flush=True)
sys.stdin.read()
"""


def require(condition):
    if not condition:
        sys.exit(77)


def run(*command, first="", **environment):
    environment = {**os.environ, "PYTHONHOME": sys.base_prefix, **environment}
    code = TARGET.format(first)
    subprocess.run(
        [code if word == "CODE" else word for word in command], env=environment, check=True
    )


def library():
    path = Path(setting("LIBDIR"), setting("INSTSONAME"))
    require(path.exists() and ".so" in path.name)
    return path


def compile_embedder(*options):
    subprocess.check_call(
        ["cc", Path(__file__).with_name("embed.c"), "-o", folder / "app", *options]
    )
    return folder / "app"


def compile_with_archive(*options):
    archive = Path(setting("LIBPL"), setting("LIBRARY"))
    require(archive.exists())
    libraries = " ".join(setting(name) or "" for name in ("LIBS", "SYSLIBS", "MODLIBS")).split()
    libraries = [word for word in libraries if word.startswith("-l")]
    return compile_embedder("-no-pie", archive, *libraries, *options)


def renamed():
    run(shutil.copy(PROGRAM, folder / "web server\n (deleted)"), "-c", "CODE")


def deleted():
    copy = shutil.copy(PROGRAM, folder)
    run(copy, "-c", "CODE", first=f"os.remove({copy!r})")


def library_replaced():
    copy = shutil.copy(library(), folder)
    replace = f"os.remove({copy!r}); os.mkfifo({copy!r})"
    run(PROGRAM, "-c", "CODE", first=replace, LD_PRELOAD=copy)


def through_the_loader():
    maps = Path("/proc/self/maps").read_text().split()
    run(next(word for word in maps if "/ld-" in word), PROGRAM, "-c", "CODE")


def embedded_with_copies():
    run(
        compile_embedder("-fno-pic", "-no-pie", library(), f"-Wl,-rpath,{library().parent}"), "CODE"
    )


def loaded_late():
    copy = shutil.copy(library(), folder / "plugin.so")
    run(compile_embedder("-DLOAD_LATE", "-ldl"), "CODE", copy)


def old_hash_table():
    run(compile_with_archive("-rdynamic", "-s", "-Wl,--hash-style=sysv"), "CODE")


def unexported():
    run(compile_with_archive(), "CODE")


def unexported_stripped_deleted():
    program = compile_with_archive("-s")
    run(program, "CODE", first=f"os.remove({str(program)!r})")


def beside_an_idle_copy():
    """The idle one is the likelier by its name."""
    running = shutil.copy(library(), folder / "plugin.so")
    idle = shutil.copy(library(), folder / "libpython-idle.so")
    load = f"import ctypes; ctypes.CDLL({str(idle)!r})"
    run(compile_embedder("-DLOAD_LATE", "-ldl"), "CODE", running, first=load)


def in_namespaces():
    """As PID 1, with its own folder hidden under another mount."""
    unshare = ["unshare", "--map-root-user", "--pid", "--fork", "--mount"]
    require(subprocess.run([*unshare, "true"], capture_output=True).returncode == 0)
    hide = f"os.system('mount -t tmpfs none {os.path.dirname(PROGRAM)}')"
    run(*unshare, PROGRAM, "-c", "CODE", first="" if PROGRAM.startswith("/usr/") else hide)


def main_thread_exited():
    """The rest of the target runs in a second thread."""
    leave = f"""
import ctypes, time
def go_on():
    while ") Z" not in open("/proc/self/stat").read():
        time.sleep(0.001)
    exec({TARGET.format("")!r})
    os._exit(0)
threading.Thread(target=go_on, name="MainThread").start()
ctypes.CDLL(None).syscall(60 if os.uname().machine == "x86_64" else 93, 0)
"""
    run(PROGRAM, "-c", "CODE", first=leave)


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    globals()[sys.argv[1]]()
