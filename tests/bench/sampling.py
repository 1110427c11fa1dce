"""Watches a daemon from outside, while a measurement drives it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple, TypeVar

from servers import Daemon, connect

Sample = TypeVar("Sample")


class Wait(NamedTuple):
    wall: float
    cpu: float  # what the daemon ran meanwhile: no waits for the disk, or for a busy machine


@contextmanager
def sampling(take: Callable[[], Sample], pause: float) -> Iterator[list[Sample]]:
    samples = [take()]
    stop = threading.Event()

    def run() -> None:
        while not stop.wait(pause):
            samples.append(take())

    with ThreadPoolExecutor(1) as pool:
        sampler = pool.submit(run)
        try:
            yield samples
        finally:
            stop.set()
        sampler.result()


@contextmanager
def timing_the_loop(daemon: Daemon) -> Iterator[list[Wait]]:
    """/healthz is answered by the one loop, so it waits for whatever holds that up.

    An answer can take up to three turns of the loop, so this is an upper bound on one turn.
    """
    def wait_for_loop() -> Wait:
        began, cpu = time.monotonic(), daemon.cpu()
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        return Wait(time.monotonic() - began, daemon.cpu() - cpu)

    with closing(connect(daemon.port)) as connection, sampling(wait_for_loop, 0.01) as waits:
        yield waits
