"""Jobs for libraries that we did not write. Each prints a result that is the same in every run."""

import hashlib
import sys


def similarity(seed):
    import difflib
    import random

    words = random.Random(seed).choices(["spam", "eggs", "ham", "beans", "toast"], k=700)
    return difflib.SequenceMatcher(None, words[:350], words[350:], autojunk=False).ratio()


def pools():
    import multiprocessing

    for method in "fork", "forkserver", "spawn":
        with multiprocessing.get_context(method).Pool(3, maxtasksperchild=5) as pool:
            print(method, pool.map(similarity, range(150), chunksize=5))


def arrays():
    from concurrent.futures import ThreadPoolExecutor

    import numpy

    def digest(seed):
        matrix = numpy.random.default_rng(seed).random((200, 200))
        results = [
            numpy.linalg.solve(matrix, matrix[0]),
            numpy.linalg.svd(matrix, compute_uv=False),
            numpy.fft.fft2(matrix),
            numpy.sort(matrix @ matrix.T, axis=None),
            numpy.apply_along_axis(numpy.median, 1, matrix),
        ]
        return hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()

    print(*map(digest, range(100)))
    with ThreadPoolExecutor(3) as threads:
        print(*threads.map(digest, range(100)))


def aiohttp_site(descriptor):
    import asyncio
    import json
    import socket

    import uvloop
    from aiohttp import web

    async def price(row):
        await asyncio.sleep(0)
        return {"row": row, "price": f"{row / 7:.2f}"}

    async def price_list(request):
        rows = await asyncio.gather(*map(price, range(120)))
        text = await asyncio.to_thread(json.dumps, rows)
        return web.Response(text=text)

    uvloop.install()
    site = web.Application()
    site.router.add_get("/", price_list)
    web.run_app(site, sock=socket.socket(fileno=int(descriptor)), print=None)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
