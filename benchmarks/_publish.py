"""The records of a run as files: JSON, a chart and a Markdown table."""

import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks._report import duration, error

Record = dict[str, Any]

_COLUMNS = "work", "ours", "fastest peer", "its time", "ratio", "target", "errors", "peak memory"
_MET, _MISSED = "#2a7ab0", "#d1495b"


def save(folder: Path, record: Record, order: list[str]) -> list[Record]:
    """Add a record to the folder's results, in place of any with its name. Returns them all."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "results.json"
    earlier = json.loads(path.read_text()) if path.exists() else []
    by_name = {each["name"]: each for each in [*earlier, record]}
    records = [by_name[name] for name in order if name in by_name]
    path.write_text(json.dumps(records, indent=1) + "\n")
    return records


def publish(folder: Path, records: list[Record]) -> None:
    """Write the table and the chart of the records."""
    lines = [_COLUMNS, ["---"] * len(_COLUMNS), *map(_cells, records)]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    (folder / "results.md").write_text(table)
    _chart(records).savefig(folder / "results.png", dpi=80)


def _cells(record: Record) -> list[str]:
    ours, peer = record["ours"], record["rivals"][0]
    bound = ">" if peer["capped"] else ""
    ratio = f"{bound}{_figure(record['ratio'])}"
    memory = f"{record['peak_bytes'] / 1e6:.1f} MB"
    return [
        record["name"],
        duration(ours["seconds"]),
        peer["name"],
        bound + duration(peer["seconds"]),
        f"**{ratio}, missed**" if "time" in record["missed"] else ratio,
        _figure(record["target"]),
        f"{error(ours['error'])} / {error(peer['error'])}",
        f"**{memory}, missed**" if "memory" in record["missed"] else memory,
    ]


def _figure(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.3g}"


def _chart(records: list[Record]) -> Figure:
    figure = Figure(figsize=(11, 1.2 + 0.2 * len(records)), layout="constrained")
    ax = figure.subplots()
    names, ratios = ([record[key] for record in records] for key in ("name", "ratio"))
    colours = [_MISSED if "time" in record["missed"] else _MET for record in records]
    ax.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    ax.plot([record["target"] for record in records], names, "k|", label="target")
    ax.set(xscale="log", ylim=(len(records), -1), xlabel="the fastest peer's time over ours")
    ax.use_sticky_edges = False
    ax.axvline(1, color="black", linewidth=0.6)
    ax.tick_params(labelsize=8, top=True, labeltop=True)
    ax.legend(loc="upper right")
    return figure
