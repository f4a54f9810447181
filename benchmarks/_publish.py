"""The records of one run as files: JSON, Markdown tables, and a chart for each area."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from benchmarks._report import duration, error
from benchmarks.areas import AREAS

Record = dict[str, Any]

_SHORT = "work", "ours", "fastest peer", "its time", "ratio"
_FULL = *_SHORT, "target", "errors", "peak memory"
_OWN = "work", "ours", "beside", "its time", "ratio", "target", "errors", "peak memory"
_MET, _MISSED = "#2a7ab0", "#d1495b"


def save(folder: Path, records: Sequence[Record]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = ",\n".join(map(json.dumps, records))
    (folder / "results.json").write_text(f"[\n{lines}\n]\n")


def publish(folder: Path, records: Sequence[Record]) -> None:
    """Write the summary with its charts, and the full tables."""
    peers, own, growth = (_where(records, kind=kind) for kind in ("peers", "own", "growth"))
    areas = {area: rows for area in AREAS if (rows := _where(peers, area=area.name))}
    summary, full = [], []
    for area, rows in areas.items():
        _chart(rows).savefig(folder / f"{area.slug}.png", dpi=90)
        ratios = [row["ratio"] for row in rows]
        summary += [
            f"### {area.name}",
            _table(_SHORT, [row for row in rows if row["name"] in area.headlines]),
            f"Over all {len(rows)} rows the median ratio is {_figure(median(ratios))}, and "
            f"{sum(ratio >= 2 for ratio in ratios)} are at 2 or more.",
            f"![The ratio and the target of each row](benchmarks/{area.slug}.png)",
        ]
        full += [f"### {area.name}, in full", _table(_FULL, rows)]
    lost = sorted((row for row in peers if row["ratio"] < 1), key=lambda row: row["ratio"])
    summary += ["### Rows that we lose", _table(_SHORT, lost)]
    full += ["### Beside our own simpler work, or a plain pass", _table(_OWN, own)]
    full += ["### Growth", _table(("work", "ours", "before", "factor", "target"), growth)]
    for name, parts in ("summary", summary), ("results", full):
        (folder / f"{name}.md").write_text("\n\n".join(parts) + "\n")


def _where(records: Iterable[Record], **fields: str) -> list[Record]:
    return [record for record in records if fields.items() <= record.items()]


def _table(columns: Sequence[str], records: Iterable[Record]) -> str:
    rows = (list(_cells(record, columns)) for record in records)
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows])


def _cells(record: Record, columns: Sequence[str]) -> Iterator[str]:
    ours, peer = record["ours"], record["rivals"][0]
    bound, is_growth = ">" * peer["capped"], record["kind"] == "growth"
    cells = {
        "work": record["name"].removeprefix("growth of "),
        "ours": duration(ours["seconds"]),
        "fastest peer": peer["name"],
        "beside": peer["name"],
        "its time": bound + duration(peer["seconds"]),
        "before": f"{duration(peer['seconds'])} on {peer['name']}",
        "ratio": bound + _figure(record["ratio"]),
        "factor": _figure(1 / record["ratio"]),
        "target": _figure(1 / record["target"] if is_growth else record["target"]),
        "errors": f"{error(ours['error'])} / {error(peer['error'])}",
        "peak memory": f"{record['peak_bytes'] / 1e6:.1f} MB",
    }
    missed = {"ratio": "time", "factor": "time", "peak memory": "memory"}
    for column in columns:
        is_missed = "target" in columns and missed.get(column) in record["missed"]
        yield f"**{cells[column]}, missed**" if is_missed else cells[column]


def _figure(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.2g}" if ratio < 1 else f"{ratio:.1f}"


def _chart(records: Sequence[Record]) -> Figure:
    records = sorted(records, key=lambda record: -record["ratio"])
    figure = Figure(figsize=(8.5, 0.9 + 0.19 * len(records)), layout="constrained")
    ax = figure.subplots()
    names, ratios = ([record[key] for record in records] for key in ("name", "ratio"))
    colours = [_MISSED if "time" in record["missed"] else _MET for record in records]
    ax.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    ax.plot([record["target"] for record in records], names, "k|", label="target")
    ax.set(xscale="log", ylim=(len(records), -1), xlabel="the fastest peer's time over ours")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.use_sticky_edges = False
    ax.axvline(1, color="black", linewidth=0.6)
    ax.tick_params(labelsize=8)
    ax.legend(loc="lower right")
    return figure
