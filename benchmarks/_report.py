"""Results as lines of a table and as JSON records."""

from dataclasses import asdict
from typing import Any

from benchmarks._compare import Result
from benchmarks.areas import kind_of

WIDTHS = {
    "ours": 9,
    "peer": 9,
    "ratio": 7,
    "target": 6,
    "our error": 9,
    "peer error": 10,
    "peak memory": 18,
    "fastest peer": 18,
    "": 0,
}
QUICK_COLUMNS = ("our error", "peer error", "fastest peer", "")


class Table:
    """Formats one line at a time, so that a long run shows each row as it ends."""

    def __init__(self, names: list[str], *, quick: bool) -> None:
        self.name_width = max(map(len, names))
        self.quick = quick

    def header(self) -> str:
        """The columns' titles."""
        titles = {column: column for column in WIDTHS}
        if self.quick:
            titles["fastest peer"] = "peer"
        return self._line("problem", titles)

    def row(self, result: Result) -> str:
        """The line for one result. ">" marks a peer that was stopped at the cap."""
        peer = result.rivals[0]
        bound = ">" if peer.capped else ""
        cells = {
            "ours": duration(result.ours.seconds),
            "peer": bound + duration(peer.seconds),
            "ratio": f"{bound}{result.ratio:.2f}",
            "target": f"{result.problem.target:.2f}",
            "our error": error(result.ours.error),
            "peer error": error(peer.error),
            "peak memory": _memory(result),
            "fastest peer": peer.name,
            "": self._verdict(result),
        }
        return self._line(result.problem.name, cells)

    def _verdict(self, result: Result) -> str:
        if result.wrong:
            return "WRONG"
        return f"MISSED {', '.join(result.missed)}" if result.missed and not self.quick else "ok"

    def _line(self, name: str, cells: dict[str, str]) -> str:
        columns = QUICK_COLUMNS if self.quick else WIDTHS
        padded = (cells[column].rjust(WIDTHS[column]) for column in columns)
        return "  ".join([name.ljust(self.name_width), *padded]).rstrip()


def record(result: Result) -> dict[str, Any]:
    """Everything measured for one problem, as plain values."""
    return {
        "name": result.problem.name,
        "area": result.problem.area,
        "kind": kind_of(result.problem),
        "ours": asdict(result.ours),
        "rivals": [asdict(rival) for rival in result.rivals],
        "ratio": result.ratio,
        "target": result.problem.target,
        "peak_bytes": result.peak_bytes,
        "input_bytes": result.input_bytes,
        "wrong": result.wrong,
        "missed": result.missed,
    }


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def error(error: float | None) -> str:
    return "-" if error is None else f"{error:.0e}"


def _memory(result: Result) -> str:
    share = f" ({result.peak_bytes / result.input_bytes:.2f}x)" if result.input_bytes else ""
    return f"{result.peak_bytes / 1e6:.1f} MB{share}"
