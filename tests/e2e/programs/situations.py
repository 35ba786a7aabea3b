"""Seven everyday situations, each with one right profile."""

import asyncio
import hashlib
import json
import time

from target import in_thread, ready, run


def count_forever():
    total = 0
    while True:
        total = (total + 1) % 1000


def nap():
    time.sleep(3600)


def python_loop():
    ready()
    count_forever()


def sleeping():
    ready()
    nap()


def json_dumps():
    document = [{"id": n, "tags": ["red", "green"], "price": n / 7} for n in range(2000)]
    ready()
    while True:
        json.dumps(document)


def worker_and_join():
    worker = in_thread(count_forever, name="worker")
    ready()
    worker.join()


def asyncio_task():
    async def crunch():
        while True:
            for _ in range(100_000):
                pass
            await asyncio.sleep(0)

    async def main():
        task = asyncio.create_task(crunch())
        ready()
        await task

    asyncio.run(main())


def make_cycles():
    while True:
        ring = [[] for _ in range(100)]
        for link in ring:
            link.append(ring)


def garbage():
    ready()
    make_cycles()


def hash_forever(data):
    while True:
        hashlib.blake2b(data).digest()  # Releases the GIL in builds without OpenSSL too.


def eight_hashers():
    data = bytes(16 << 20)
    for number in range(8):
        in_thread(hash_forever, data, name=f"hasher-{number}")
    ready()
    nap()


if __name__ == "__main__":
    run(globals())
