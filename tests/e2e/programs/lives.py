"""Programs that fork, exec, start threads and run subinterpreters."""

import ctypes
import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import time

from target import allow_profiling, burn, facts, in_thread, park, ready, run


def spin_for(seconds):
    """Not counting stalls of the machine. Returns how long it took with them."""
    began = last = time.monotonic()
    while seconds > 0:
        burn(0.001)
        now = time.monotonic()
        seconds -= min(now - last, 0.02)
        last = now
    return last - began


def before():
    print(spin_for(0.4), flush=True)
    python = os.environ["NEXT_PYTHON"]
    os.execv(python, [python, __file__, "after"])


def after():
    print(spin_for(0.4))


def in_child(seconds):
    allow_profiling()
    spin_for(seconds)


def forks_from_c():
    """As uWSGI once did: Python is not told, so its records still name the parent's threads."""
    in_thread(park, name="left-behind")
    child = ctypes.PyDLL(None).fork()
    if not child:
        sys.setswitchinterval(1000)
        in_child(0.4)
        os._exit(0)
    os.waitpid(child, 0)


def pool(method):
    context = multiprocessing.get_context(["fork", "spawn", "forkserver"][method])
    workers = [context.Process(target=in_child, args=(0.6,)) for _ in range(5)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(*[worker.pid for worker in workers], sum(os.times()[:4]))


def churning_pools():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as not_python:
        never_reaped = subprocess.Popen(["true"])
        for _ in range(100):
            with multiprocessing.get_context("fork").Pool(2) as workers:
                workers.map(in_child, [0.01, 0.01])
    print(not_python.pid, never_reaped.pid)


def steady():
    park()


def even():
    spin_for(0.01)


def odd():
    spin_for(0.01)


def churning_threads():
    in_thread(steady, name="steady")
    ready()
    for number, function in enumerate(itertools.cycle([even, odd])):
        in_thread(function, name=f"{function.__name__}-{number}").join()


def renamed():
    for function in even, odd:
        threading.current_thread().name = f"{function.__name__} job"
        end = time.thread_time() + 1
        while time.thread_time() < end:
            function()


SUBINTERPRETER = """
import os
def {0}():
    os.write({1}, b".")
    while True:
        for _ in range(1000): pass
        os.sched_yield() if {2} else None
{0}()
"""


def enter_subinterpreter(module, interpreter, source):
    module.run_string(interpreter, source)


def in_main():
    while True:
        time.sleep(0)
        burn(0.0001)


def subinterpreters():
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    reader, writer = os.pipe()
    # Before 3.12 a waiter cannot ask another interpreter for the GIL, so each must offer it.
    offer = "__import__('time').sleep(0)" if sys.version_info < (3, 12) else "False"
    for name in ["in_first", "in_second"]:
        source = SUBINTERPRETER.format(name, writer, offer)
        facts[name] = module.create()
        in_thread(enter_subinterpreter, module, facts[name], source, name=name)
        os.read(reader, 1)
    ready()
    in_main()


def application(environment, start_response):
    burn(0.005)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


if __name__ == "__main__":
    run(globals())
