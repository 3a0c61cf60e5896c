"""Alternates measurements, and prints their medians and the ratios of those."""

import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

#: One run, which gives one or more named figures.
Measure = Callable[[], Mapping[str, float]]


@dataclass(frozen=True)
class Ratio:
    of: str
    beside: Sequence[str]
    #: What it should reach, or with `at_most` not pass.
    aim: float | None = None
    at_most: bool = False
    combine: Callable[[Iterable[float]], float] = min


@dataclass(frozen=True)
class Part:
    title: str
    runs: int
    measures: Sequence[Measure]
    ratios: Sequence[Ratio] = ()


def figure(name: str, measure: Callable[[], float]) -> Measure:
    return lambda: {name: measure()}


def delays(name: str, measure: Callable[[], list[float]]) -> Measure:
    return lambda: dict(zip((f"{name}, median", f"{name}, p99"), measure()))


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def report(name: str, part: Part, runs: int | None, as_json: bool) -> None:
    runs = runs or part.runs
    values = defaultdict(list)
    for _ in range(runs):
        for measure in part.measures:
            for row, value in measure().items():
                values[row].append(value)
    medians = {row: statistics.median(found) for row, found in values.items()}
    ratios = [(ratio, medians[ratio.of] / ratio.combine(medians[row] for row in ratio.beside))
              for ratio in part.ratios]

    if as_json:
        print(json.dumps({
            "part": name, "title": part.title, "runs": runs,
            "figures": {row: {"median": medians[row], "runs": values[row]} for row in values},
            "ratios": [{"of": ratio.of, "beside": ratio.beside, "value": value,
                        "atMost" if ratio.at_most else "atLeast": ratio.aim}
                       for ratio, value in ratios]}), flush=True)
        return
    print(f"{part.title}; median of {runs} runs")
    for row, found in values.items():
        print(f"  {row:52}{_number(medians[row]):>11}   ({_number(min(found))} to "
              f"{_number(max(found))})")
    for ratio, value in ratios:
        beside = f", {ratio.combine.__name__} with ".join(ratio.beside)
        line = f"  {value:6.2f}  {ratio.of} / {beside}"
        if ratio.aim is not None:
            holds = value <= ratio.aim if ratio.at_most else value >= ratio.aim
            line += (f"; aim {'at most ' * ratio.at_most}{ratio.aim:g}"
                     f"{'' if holds else ', SHORT'}")
        print(line)
    print(flush=True)
