"""Watches a daemon from outside, while a measurement drives it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from servers import Daemon, get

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

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()


def wait_for_loop(daemon: Daemon) -> Wait:
    """/healthz is answered by the one loop, so it waits for whatever holds that up."""
    began, cpu = time.monotonic(), daemon.cpu()
    get(daemon.port, "/healthz")
    return Wait(time.monotonic() - began, daemon.cpu() - cpu)
