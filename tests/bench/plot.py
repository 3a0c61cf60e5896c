"""Draws the plot of docs/performance.md.

Usage: tools/bench --json sizes | /usr/bin/python3 tests/bench/plot.py > docs/rate.svg
"""

import json
import sys
from collections import defaultdict

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

lines: dict[str, dict[int, float]] = defaultdict(dict)
for row, result in json.load(sys.stdin)["figures"].items():
    name, size = row.split(" @ ")
    lines[name][int(size)] = result["median"]

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "rdmad"})
picture = Figure(figsize=(7, 3.8), layout="tight")
axes = picture.subplots()
for (name, points), marker in zip(lines.items(), "os^v"):
    axes.plot(list(points), list(points.values()), marker=marker, label=name)
axes.set_xscale("log", base=2)
axes.set_xticks(list(points), [f"{n >> 20} MiB" if n >> 20 else f"{n >> 10} KiB" if n >> 10
                               else f"{n} B" for n in points])
axes.set(xlabel="frame size", ylabel="Gbit/s", ylim=0, title="Soft engine on loopback, two cores")
axes.grid(alpha=0.3)
axes.legend()
picture.savefig(sys.stdout, format="svg", metadata={"Date": None, "Creator": None})
