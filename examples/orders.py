"""A small order report with a flaw for pyprof to find: `find_customer` scans a list.

Orders arrive through a slow "network", which shows in wall time and not in CPU time.
"""

from __future__ import annotations

import json
import queue
import random
import threading
import time
from typing import NamedTuple

BATCHES = 40


class Customer(NamedTuple):
    number: int
    country: str


def download(inbox: queue.Queue[str]) -> None:
    for _ in range(BATCHES):
        time.sleep(0.04)
        orders = [
            {"customer": random.randrange(2000), "cents": random.randrange(100, 20_000)}
            for _ in range(2000)
        ]
        inbox.put(json.dumps(orders, indent=2))


def find_customer(customers: list[Customer], number: int) -> Customer:
    for customer in customers:
        if customer.number == number:
            return customer
    raise KeyError(number)


def add_batch(revenue: dict[str, int], customers: list[Customer], batch: str) -> None:
    for order in json.loads(batch):
        revenue[find_customer(customers, order["customer"]).country] += order["cents"]


def main() -> None:
    revenue = dict.fromkeys(["Brazil", "Japan", "Kenya", "Norway"], 0)
    customers = [Customer(number, random.choice(list(revenue))) for number in range(2000)]
    inbox: queue.Queue[str] = queue.Queue()
    threading.Thread(target=download, args=(inbox,), name="downloader").start()
    for _ in range(BATCHES):
        add_batch(revenue, customers, inbox.get())
    print("Revenue:", ", ".join(f"{name} {cents // 100:,}" for name, cents in revenue.items()))


if __name__ == "__main__":
    main()
