"""Programs in which a stack that never existed is plain to see.

Below `root`, a true stack is a1, a2, a3... or the same with one other letter. The chains differ in
frame size, so that a torn read finds one chain's frames amid the remains of another's.
"""

import asyncio
import functools
import time

from target import in_thread, ready, run

DEPTH = 5
LOCALS = {"a": 1, "b": 4, "c": 11}


def build(link, leaf, root, prefix="def", **scope):
    """Compile the chains. `link` is a body that reaches NEXT, or a list of one for each level."""
    source = [root]
    for letter, count in LOCALS.items():
        padding = " = ".join(f"local{n}" for n in range(count)) + " = None"
        links = [link] * (DEPTH - 1) if isinstance(link, str) else link
        for level, body in enumerate([*links, leaf], 1):
            lines = [padding, *body.replace("NEXT", f"{letter}{level + 1}").split("\n")]
            source.append(f"{prefix} {letter}{level}(*_):\n " + "\n ".join(lines))
    exec(compile("\n".join(source), "<chains>", "exec"), scope)
    return scope["root"]


CALL_EACH = "def root():\n while True:\n  a1(); b1(); c1()"


def enter(root):
    ready()
    root()


def calls():
    enter(build("return NEXT()", "return 0", CALL_EACH))


def naps():
    """Bursts of calls, about as short as a few reads."""
    root = "def root():\n while True:\n  for _ in range(100): a1(); b1(); c1()\n  sleep(0.001)"
    enter(build("return NEXT()", "return 0", root, sleep=time.sleep))


def two_threads():
    """The GIL, and so the changing stack, passes from one thread to the other."""
    in_thread(build("return NEXT()", "return 0", CALL_EACH))
    calls()


def generators():
    """Pipelines that stay alive, whose frames are linked only while a value is being pulled."""
    stages = ["for item in NEXT():\n yield item + 1", "yield from NEXT()"] * 2
    root = "def root():\n a, b, c = a1(), b1(), c1()\n while True:\n  next(a); next(b); next(c)"
    enter(build(stages, "while True:\n yield 0", root))


def short_generators():
    """Pipelines that are made, drained and freed, so that their addresses are reused."""
    root = "def root():\n while True:\n  sum(a1()); sum(b1()); sum(c1())"
    enter(build("for item in NEXT():\n yield item", "yield 1\nyield 2", root))


def callbacks():
    """Each call goes through C, and so through a new run of the interpreter's loop."""
    through_c = [
        "return sorted((0,), key=NEXT)[0]",
        "return sum(map(NEXT, (0,)))",
        "return reduce(NEXT, (0, 0))",
        "return max((0,), key=NEXT)",
    ]
    enter(build(through_c, "return 0", CALL_EACH, reduce=functools.reduce))


def exceptions():
    """Frames leave by unwinding."""
    links = [
        "try:\n NEXT()\nexcept KeyError:\n pass",
        "try:\n NEXT()\nfinally:\n local0 = 1",
        "try:\n NEXT()\nexcept ValueError:\n raise KeyError",
        "NEXT()",
    ]
    enter(build(links, "raise ValueError", CALL_EACH))


def coroutines():
    """Chains of awaits that suspend and resume as a whole."""
    root = (
        "def root():\n tasks = [a1(), b1(), c1()]\n"
        " while True:\n  for task in tasks:\n   task.send(None)"
    )
    link = "await NEXT()"
    links = ["while True:\n " + link] + [link] * (DEPTH - 2)
    # An awaitable without a frame of its own, which suspends twice.
    pause = type("Pause", (), {"__await__": staticmethod(functools.partial(iter, (None, None)))})
    enter(build(links, "await pause", root, "async def", pause=pause()))


def awaits():
    """Coroutines that finish at once, in a task of a real event loop."""
    source = "async def root():\n ready()\n while True:\n  await a1(); await b1(); await c1()"
    asyncio.run(build("return await NEXT()", "return 0", source, "async def", ready=ready)())


if __name__ == "__main__":
    run(globals())
