"""A program in which threads, processes and code objects come and go, and little else happens."""

import itertools
import os
import time

from target import allow_profiling, burn, in_thread, park, ready, run


def compile_forever(prefix):
    for number in itertools.count():
        name = f"{prefix}_{number}"
        scope = {"sleep": time.sleep}
        exec(compile(f"def {name}():\n sleep(0.012)", f"<{name}>", "exec"), scope)
        scope.pop(name)()


def job():
    burn(0.0001)
    time.sleep(0.03)


def start_threads_forever():
    for number in itertools.count():
        in_thread(job, name=f"job-{number}")
        time.sleep(0.012)


def fork_forever():
    while True:
        child = os.fork()
        if not child:
            allow_profiling()
            time.sleep(0.06)
            os._exit(0)
        os.waitpid(child, 0)


def everything():
    for _ in range(4):
        if not os.fork():
            allow_profiling()
            fork_forever()
    in_thread(start_threads_forever)
    for prefix in "abc":
        in_thread(compile_forever, prefix)
    ready()
    park()


if __name__ == "__main__":
    run(globals())
