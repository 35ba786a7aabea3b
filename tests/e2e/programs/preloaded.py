"""A parent whose worker shares its code objects, copy on write, as a preloading server's do."""

import os

from target import allow_profiling, burn, facts, park, ready, run


def fork():
    reader, writer = os.pipe()
    facts["worker"] = os.fork()
    if facts["worker"]:
        os.read(reader, 1)
        ready()
        park()
    allow_profiling()
    os.write(writer, b".")
    while True:
        burn(0.001)


def worker_below(depth):
    """Fork below many functions, each big enough to have pages of its own."""
    filler = " x = x.real + 1\n" * 150
    scope = {f"layer_{depth}": fork}
    for n in range(depth):
        exec(f"def layer_{n}():\n x = layer_{n + 1}()\n{filler}", scope)
    scope["layer_0"]()


if __name__ == "__main__":
    run(globals())
