"""What tasktally costs a real Nomad server. scripts/test installs the Nomad that this needs."""

import argparse
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.crowd import place_unstarted  # noqa: E402
from harness.daemon import Daemon  # noqa: E402
from harness.nomad import Nomad  # noqa: E402

BATCH = 2100
SETTLING_SECONDS = 60


def cpu_seconds(pid: int) -> float:
    """User and system time of all of a program's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_an_hour(pid: int, minutes: float) -> float:
    before = cpu_seconds(pid)
    time.sleep(60 * minutes)
    return (cpu_seconds(pid) - before) * 60 / minutes


def fill(nomad: Nomad, count: int) -> None:
    for first in range(0, count, BATCH):
        place_unstarted(nomad, f"crowd{first}", min(BATCH, count - first))
    # Otherwise the server would miss the dead clients in the middle of a measurement.
    for job in nomad.call("GET", "/v1/jobs"):
        nomad.stop_job(job["ID"])
    for node in nomad.call("GET", "/v1/nodes"):
        if node["Name"] != nomad.clients[0].name:
            nomad.call("POST", f"/v1/node/{node['ID']}/purge")
    time.sleep(SETTLING_SECONDS)


def measure(nomad: Nomad, count: int, minutes: float) -> str:
    fill(nomad, count)
    server = nomad.servers[0].process.process.pid
    alone = cpu_an_hour(server, minutes / 6)
    before = cpu_seconds(server)
    daemon = Daemon(nomad.folder, "--nomad", nomad.url, "--statsd", "-", bare=True)
    try:
        first_sync = cpu_seconds(server) - before
        assert f": {count} allocations known" in daemon.log, daemon.log
        watched = cpu_an_hour(server, minutes)
    finally:
        daemon.stop()
    return (f"a first sync {first_sync:.2f} s; "
            f"an idle hour {watched:.0f} s, against {alone:.0f} s alone")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="of Nomad")
    parser.add_argument("allocations", type=int)
    parser.add_argument("--minutes", type=float, default=60, help="how long to watch it idle")
    arguments = parser.parse_args()
    nomad = Nomad(arguments.version)
    try:
        print(f"Nomad {arguments.version}, {arguments.allocations:,} allocations, server CPU:",
              measure(nomad, arguments.allocations, arguments.minutes))
    finally:
        nomad.close()


if __name__ == "__main__":
    main()
