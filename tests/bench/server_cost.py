"""What tasktally costs a real Nomad server, idle and at ten changes a second.

Two like clusters run side by side, and tasktally watches each in turn. So both figures of a round
are taken under the same load from the rest of the machine, and a difference between the two servers
cancels out over each pair of rounds. scripts/test installs the Nomad that this needs.
"""

import argparse
import json
import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.crowd import place_unstarted  # noqa: E402
from harness.daemon import Daemon  # noqa: E402
from harness.nomad import Nomad  # noqa: E402
from harness.support import fetch  # noqa: E402

BATCH = 2100
CHANGES_A_SECOND = 10
SETTLING_SECONDS = 20
# Go collects its garbage every two minutes, which is most of what an idle server does. While they
# change, 21,000 allocations are listed every three minutes.
IDLE_SECONDS, BUSY_SECONDS = 120, 360


def cpu_seconds(nomad: Nomad) -> float:
    """Of all of the server's threads, from the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~nomad.servers[0].process.process.pid << 3 | 2)


def fill(nomad: Nomad, count: int) -> None:
    for first in range(0, count, BATCH):
        place_unstarted(nomad, f"crowd{first}", min(BATCH, count - first))
        # Otherwise the server would miss the dead clients in the middle of a measurement.
        for job in nomad.call("GET", f"/v1/jobs?prefix=crowd{first}-"):
            nomad.stop_job(job["ID"])
    for node in nomad.call("GET", "/v1/nodes"):
        if node["Name"] != nomad.clients[0].name:
            nomad.call("POST", f"/v1/node/{node['ID']}/purge")
    nomad.run("signalled", "exec sleep 86400", "service", CHANGES_A_SECOND)


def keep_changing(nomad: Nomad, seconds: float) -> None:
    """A signal adds an event to its task, which the client reports. A job's edits move the rest."""
    running = nomad.call("GET", "/v1/job/signalled/allocations")
    began = time.monotonic()
    for change in range(int(seconds * CHANGES_A_SECOND)):
        time.sleep(max(0, began + change / CHANGES_A_SECOND - time.monotonic()))
        allocation = running[change % len(running)]["ID"]
        status, reply = fetch(f"{nomad.clients[0].url}/v1/client/allocation/{allocation}/signal",
                              json.dumps({"Task": "work", "Signal": "SIGCONT"}).encode(), "POST")
        assert status == 200, reply
        if change % (30 * CHANGES_A_SECOND) == 0:
            nomad.run("edited", "exec sleep 86400", "service", Meta={"at": str(time.time())})


def share_of_core(nomad: Nomad, is_busy: bool) -> float:
    time.sleep(SETTLING_SECONDS)
    before, began = cpu_seconds(nomad), time.monotonic()
    if is_busy:
        keep_changing(nomad, BUSY_SECONDS)
    else:
        time.sleep(IDLE_SECONDS)
    return 100 * (cpu_seconds(nomad) - before) / (time.monotonic() - began)


def measure_round(watched: Nomad, alone: Nomad, is_busy: bool) -> float:
    before = cpu_seconds(watched)
    daemon = Daemon(watched.folder, "--nomad", watched.url, "--statsd", "none",
                    "--log-level", "debug", bare=True)
    try:
        first_sync = cpu_seconds(watched) - before
        with ThreadPoolExecutor() as pool:
            with_it, without = pool.map(share_of_core, [watched, alone], [is_busy] * 2)
    finally:
        daemon.stop()
    records = sum(map(int, re.findall(r"after (\d+) records", daemon.log)[1:]))
    print(f"  {with_it:.2f}% with, {without:.2f}% without; {records:,} records listed; "
          f"before that, a first sync of {first_sync:.2f} s", flush=True)
    return with_it - without


def measure(twins: list[Nomad], is_busy: bool, pairs: int) -> None:
    print(f"{CHANGES_A_SECOND} changes a second:" if is_busy else "Idle:", flush=True)
    costs = [measure_round(twins[turn % 2], twins[1 - turn % 2], is_busy)
             for turn in range(2 * pairs)]
    print(f"  tasktally costs {statistics.mean(costs):.2f}% of a core, with a standard error of "
          f"{statistics.stdev(costs) / len(costs) ** 0.5:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="of Nomad")
    parser.add_argument("allocations", type=int)
    parser.add_argument("--pairs", type=int, default=2, help="of rounds; each takes 17 minutes")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        twins = [stack.enter_context(closing(Nomad(arguments.version))) for _ in range(2)]
        for nomad in twins:
            fill(nomad, arguments.allocations)
        for is_busy in (False, True):
            measure(twins, is_busy, arguments.pairs)


if __name__ == "__main__":
    main()
