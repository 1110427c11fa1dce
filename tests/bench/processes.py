"""Runs a program, and reads what it costs from the kernel."""

import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench import Failure

# NOMAD_*, DD_* and the like would change what is measured, and where it connects.
ENVIRONMENT = {"PATH": os.environ["PATH"]}


@dataclass(frozen=True)
class Cost:
    cpu: float
    peak_bytes: int


def cpu_seconds(pid: int) -> float:
    """User and system time of a program with one thread."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def memory_bytes(pid: int, field: str) -> int:
    """VmRSS, or its peak VmHWM. It is 0 once the program has exited."""
    found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def run_to_end(command: list[str | Path], output: Path) -> Cost:
    with output.open("wb") as out:
        child = subprocess.Popen(command, stdout=out, env=ENVIRONMENT)
    # The peak is sampled, since the one that wait4 reports starts at the parent's.
    peak = 0
    while True:
        pid, status, usage = os.wait4(child.pid, os.WNOHANG)
        if pid:
            break
        peak = memory_bytes(child.pid, "VmHWM") or peak
        time.sleep(0.005)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise Failure(f"{command[0]} exited with {child.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, peak)
