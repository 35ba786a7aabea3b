"""A function, its file and its thread for each name of the JSON list in $NAMES."""

import json
import os
import threading

from target import in_thread, park, ready, run

never = threading.Lock()
never.acquire()


def named():
    for name in json.loads(os.environ["NAMES"]):

        def wait():
            never.acquire()

        names = {"co_name": name, "co_filename": f"/{name}.py"}
        if hasattr(wait.__code__, "co_qualname"):
            names["co_qualname"] = name
        wait.__code__ = wait.__code__.replace(**names)
        in_thread(wait, name=name)
    ready()
    park()


if __name__ == "__main__":
    run(globals())
