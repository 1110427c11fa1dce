"""What every measurement is given, and what it gives back."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
SMOKE_DIVISOR = 500


class Failure(Exception):
    """A total is wrong, or a program broke. A missed target is not a failure."""


@dataclass(frozen=True)
class Bench:
    tasktally: Path
    tools: Path
    work: Path
    smoke: bool

    def size(self, full: int) -> int:
        """A count of things, cut down for a smoke run."""
        return max(full // SMOKE_DIVISOR, 2) if self.smoke else full

    def seconds(self, full: float) -> float:
        return 0.5 if self.smoke else full

    def new_path(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work)) / name


@dataclass(frozen=True)
class Row:
    measure: str
    result: str
    target: str = ""
    met: bool = True


def show(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return digits + (unit if unit.startswith(("%", "x")) else f" {unit}")


def at_most(measure: str, value: float, limit: float, unit: str) -> Row:
    return Row(measure, show(value, unit), f"at most {show(limit, unit)}", value <= limit)


def at_least(measure: str, value: float, limit: float, unit: str) -> Row:
    return Row(measure, show(value, unit), f"at least {show(limit, unit)}", value >= limit)


def mismatches(got: Mapping[str, int], expected: Mapping[str, int]) -> list[str]:
    return [f"{name} is {got.get(name, 0)}, not {total}"
            for name, total in expected.items() if got.get(name, 0) != total]


def check_totals(got: Mapping[str, int], expected: Mapping[str, int]) -> None:
    if wrong := mismatches(got, expected):
        raise Failure("; ".join(wrong))
