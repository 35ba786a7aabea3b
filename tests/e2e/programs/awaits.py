"""asyncio programs. Usage: python awaits.py NAME [NUMBER]

The variable FLAVOUR chooses the classes: c (the default), python, mixed, eager or uvloop.
"""

import os
import sys

if os.environ.get("FLAVOUR") == "python":
    sys.modules["_asyncio"] = None

import asyncio
import contextlib
import gc
import itertools
import threading
import time
import types

import target

FLAVOUR = os.environ.get("FLAVOUR", "c")
FOR_EVER = 1e6
tasks = {}  # Those that stay where they are, by name, each with the name of the one that waits.


def run_loop(coroutine):
    if FLAVOUR == "uvloop":
        import uvloop

        loop = uvloop.new_event_loop()
    else:
        loop = asyncio.new_event_loop()
    if FLAVOUR == "mixed":
        loop.set_task_factory(lambda loop, coro, **kw: asyncio.tasks._PyTask(coro, loop=loop, **kw))
    if FLAVOUR == "eager":
        loop.set_task_factory(asyncio.eager_task_factory)
    asyncio.set_event_loop(loop)
    loop.run_until_complete(coroutine)


def spawn(name, coroutine, waiter=None, make=asyncio.ensure_future):
    task = make(coroutine)
    task.set_name(name)
    tasks[name] = task, waiter
    return task


def chain_of(awaitable):
    """As the interpreter tells it, outermost first."""
    frames = []
    while awaitable is not None:
        for kind, inner in ("cr", "await"), ("gi", "yieldfrom"), ("ag", "await"):
            if hasattr(awaitable, f"{kind}_frame"):
                frame = getattr(awaitable, f"{kind}_frame")
                frames.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
                awaitable = getattr(awaitable, f"{kind}_{inner}")
                break
        else:
            if not type(awaitable).__name__.startswith(("async_gen", "coroutine_", "anext_")):
                break
            awaitable = gc.get_referents(awaitable)
            awaitable = next(item for item in awaitable if not isinstance(item, type))
    return frames


def report():
    described = {
        name: {"waiter": waiter, "frames": chain_of(task.get_coro())}
        for name, (task, waiter) in tasks.items()
    }
    return {**target.facts, **described}


async def doze():
    await asyncio.sleep(FOR_EVER)


async def nest(depth):
    await (nest(depth - 1) if depth else doze())


async def rows():
    yield 1
    await doze()
    yield 2


async def iterate():
    async for _ in rows():
        pass


async def step_with_default():
    source = rows()
    await anext(source, None)  # noqa: F821
    await anext(source, None)  # noqa: F821


@contextlib.asynccontextmanager
async def session():
    try:
        yield
    finally:
        await doze()


async def fail_in_session():
    async with session():
        raise ValueError


@types.coroutine
def old_style():
    yield from Wrapped().__await__()


class Wrapped:
    def __await__(self):
        return doze().__await__()


class Bare:
    """Yields a future from within a loop, so that a generator tops its value stack."""

    def __await__(self):
        for future in (asyncio.get_running_loop().create_future() for _ in range(9)):
            future._asyncio_future_blocking = True
            yield future


class Task(asyncio.Task):
    pass


async def wait_on(make, *arguments):
    await make(*arguments)


async def gather_two(name):
    inner = spawn(f"{name}-inner", wait_on(spawn, f"{name}-leaf", doze(), f"{name}-inner"), name)
    await asyncio.gather(spawn(f"{name}-first", nest(2), name), asyncio.gather(inner))


async def time_out():
    await asyncio.wait_for(spawn("timed", doze(), "wait_for"), FOR_EVER)


async def protect():
    child = spawn("shielded", doze(), "shield")
    child.add_done_callback(print)
    await asyncio.shield(child)


async def wait_behind_callbacks():
    child = spawn("observed", doze(), "callbacks")
    for _ in range(999):
        child.add_done_callback(lambda _: None)
    await child


async def wait_for_any():
    await asyncio.wait([spawn(f"waited-{n}", doze(), "wait") for n in range(2)])


async def in_group(name, busy):
    async with asyncio.TaskGroup() as group:
        spawn(f"{name}-member", doze(), None if busy else name, group.create_task)
        if busy:
            await doze()


async def unrelated():
    """Its callback mentions our future, which does not mean that we wait for the task."""
    future = asyncio.get_running_loop().create_future()
    spawn("bystander", doze()).add_done_callback(lambda _: future)
    await future


async def side_loop(name, started):
    spawn(name, gather_two(name))
    await asyncio.sleep(0.01)
    started.release()
    await doze()


async def make_shapes():
    spawn("deep", nest(60))
    spawn("généra\ttor", iterate())
    spawn("athrow", fail_in_session())
    spawn("old-style", wait_on(old_style))
    spawn("bare", wait_on(Bare))
    spawn("event", asyncio.Event().wait())
    spawn("subclass", doze(), make=Task)
    spawn("gather", gather_two("gather"))
    spawn("wait_for", time_out())
    spawn("shield", protect())
    spawn("wait", wait_for_any())
    spawn("unrelated", unrelated())
    if sys.version_info >= (3, 10):
        spawn("anext", step_with_default())
    if sys.version_info >= (3, 11):
        spawn("group", in_group("group", False))
        spawn("busy-group", in_group("busy-group", True))
    finished = asyncio.ensure_future(asyncio.sleep(0))
    finished.set_name("finished")
    started = threading.Semaphore(0)
    for name in "left", "right":
        target.in_thread(run_loop, side_loop(name, started))
        started.acquire()
    for _ in range(20):
        await asyncio.sleep(0)
    target.ready()
    while finished:
        await asyncio.sleep(0.05)


def shapes():
    run_loop(make_shapes())


def callbacks():
    async def main():
        spawn("callbacks", wait_behind_callbacks())
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        target.ready()
        await doze()

    run_loop(main())


def circle():
    async def await_other(name):
        await asyncio.sleep(0)
        await tasks[name][0]

    async def main():
        spawn("a", await_other("b"))
        spawn("b", await_other("a"))
        await asyncio.sleep(0.01)
        target.ready()
        await doze()

    run_loop(main())


def blocking():
    """A task that holds up its loop, for which another is ready."""

    def call_database():
        target.ready()
        target.park()

    async def culprit():
        await asyncio.sleep(0)
        spawn("victim", wait_on(asyncio.sleep, 0))
        call_database()

    async def main():
        await asyncio.gather(spawn("culprit", culprit()))

    run_loop(main())


def nested():
    """Eager tasks in their first step. The last drives a coroutine that is no task's."""

    async def by_hand():
        target.ready()
        target.park()

    async def inner():
        by_hand().send(None)

    async def middle():
        asyncio.Task(inner(), loop=asyncio.get_running_loop(), name="inner", eager_start=True)

    async def outer():
        asyncio.current_task().set_name("outer")
        asyncio.Task(middle(), loop=asyncio.get_running_loop(), name="middle", eager_start=True)

    run_loop(outer())


def orphans():
    """Tasks that outlive the threads that made them."""
    loop = asyncio.new_event_loop()
    for name in "first", "second":
        thread = target.in_thread(spawn, name, doze(), None, loop.create_task)
        thread.join()
    loop.call_soon(target.ready)
    loop.run_forever()


def forked():
    """A worker that a task forks, and that runs a loop of its own."""
    import multiprocessing

    async def in_worker(sender):
        asyncio.current_task().set_name("own")
        sender.send(None)
        target.park()

    def work(sender):
        target.allow_profiling()
        asyncio.run(in_worker(sender))

    async def forker():
        spawn("younger", doze())
        receiver, sender = multiprocessing.Pipe()
        worker = multiprocessing.get_context("fork").Process(target=work, args=[sender])
        worker.start()
        receiver.recv()
        target.facts["worker"] = worker.pid
        target.ready()
        target.park()

    async def main():
        for number in range(20):
            spawn(f"older-{number}", doze())
        await spawn("forker", forker())

    run_loop(main())


async def timed(awaitable):
    start = time.monotonic()
    await awaitable
    name = awaitable.__name__
    target.facts[name] = target.facts.get(name, 0) + time.monotonic() - start


async def query_database(number):
    await asyncio.sleep(0.03 + number % 7 * 0.01)


async def query_cache(number):
    await asyncio.sleep(0.01 + number % 3 * 0.01)


async def render(number):
    await asyncio.sleep(0.005 + number % 5 * 0.005)


async def endpoint(number):
    await asyncio.gather(timed(query_database(number)), timed(query_cache(number)))
    await timed(render(number))


async def client(numbers):
    for number in numbers:
        await asyncio.ensure_future(endpoint(number))


def server(sleepers=0):
    """Twenty requests at a time, beside any number of idle connections."""

    async def main():
        idle = [asyncio.ensure_future(nest(1)) for _ in range(sleepers)]
        numbers = itertools.count()
        await asyncio.sleep(0)
        target.ready()
        await asyncio.gather(*(client(numbers) for _ in range(20)))
        return idle

    run_loop(main())


def crowded_server():
    server(10_000)


def crowd():
    """Ten thousand tasks that each wake up once in a few seconds."""

    async def connection(number):
        while True:
            await timed(listen(number))
            await timed(render(number))

    async def listen(number):
        await asyncio.sleep(1 + number % 500 / 100)

    async def main():
        connections = asyncio.gather(*map(connection, range(10_000)))
        await asyncio.sleep(0)
        target.ready()
        await connections

    run_loop(main())


def churn():
    """Tasks and coroutines that replace each other at the same addresses, as fast as they can.
    Functions of one family, named by its letter, only ever await each other."""
    source = """
async def X_leaf():
    await asyncio.sleep(0)
async def X_middle():
    await X_leaf()
    target.burn(0.00001)
    await X_leaf()
async def X_top():
    await asyncio.gather(X_middle(), X_middle())
    await asyncio.ensure_future(X_middle())
"""
    for letter in "ab":
        exec(source.replace("X", letter), globals())

    async def driver():
        while True:
            await globals()["a_top"]()
            await globals()["b_top"]()

    async def main():
        target.ready()
        await asyncio.gather(*(driver() for _ in range(4)))

    run_loop(main())


def waves(count=3000):
    """Tasks that live for a moment each, and then the end."""

    async def main():
        for _ in range(count // 100):
            await asyncio.gather(*(timed(query_database(0)) for _ in range(100)))
        print(target.facts["query_database"])

    run_loop(main())


if __name__ == "__main__":
    target.run(globals(), report)
