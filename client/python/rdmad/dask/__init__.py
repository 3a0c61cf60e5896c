"""Runs a function on an endpoint's frames, on the workers of a Dask cluster.

    for sequence, mean in rdmad.dask.map_frames(dask_client, lambda frame: frame.array.mean(),
                                                "cam", group="analysis", target="daq1:14791"):
        print(sequence, mean)

Each worker runs one long task, which is a member of the group. docs/groups.md has the rest.
"""

import contextlib
import warnings
from collections.abc import Callable, Generator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

try:
    import distributed
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"rdmad.dask needs {missing.name}; pip install 'rdmad[dask]', or on Debian install "
        "python3-distributed", name=missing.name) from None

from ..errors import LossWarning
from ..frames import Batch, Frame
from .driver import Driver
from .plan import Plan

__all__ = ["map_batches", "map_frames", "reduce_frames"]

_Result = TypeVar("_Result")


def map_frames(dask_client: distributed.Client, function: Callable[[Frame], _Result], name: str, *,
               group: str, **how: Any) -> Generator[tuple[int, _Result], None, None]:
    """Gives each frame's sequence number and result once, in any order, until the endpoint stops.

    A frame is released when the loop moves on from its result. The function's exception is raised
    here. `how` has `target` and `tls` as for a Client on a worker, and `copy`, `payloads`,
    `most_held`, `hold_timeout`, `restart_timeout` and `on_loss` as for its `frames`.
    """
    driver = Driver(dask_client, Plan.of(function, name, group, how))
    return ((runs[0].start, result) for runs, result in driver.results())


def map_batches(dask_client: distributed.Client, function: Callable[[Batch], _Result], name: str, *,
                group: str, **how: Any
                ) -> Generator[tuple[NDArray[np.uint64], _Result], None, None]:
    """The same for high rates: a batch's `sequences`, and its result."""
    driver = Driver(dask_client, Plan.of(function, name, group, how, in_batches=True))
    return ((np.concatenate([np.arange(run.start, run.stop, dtype=np.uint64) for run in runs]),
             result) for runs, result in driver.results())


def reduce_frames(dask_client: distributed.Client, function: Callable[[Frame], _Result],
                  combine: Callable[[_Result, _Result], _Result], name: str, *, group: str,
                  initial: _Result | None = None, **how: Any) -> _Result | None:
    """Combines every frame's result once, in any order, and mostly on the workers.

    It returns when the endpoint is stopped, with `initial` if there was no frame. An exception has
    the result of the frames that are released as its `partial`, which is the next call's `initial`.
    """
    driver = Driver(dask_client, Plan.of(function, name, group, how, combine=combine))
    total, count = initial, 0
    try:
        with contextlib.closing(driver.results()) as results:
            for runs, result in results:
                total = result if total is None else combine(total, result)
                count += sum(map(len, runs))
    except BaseException as failure:
        setattr(failure, "partial", total)
        if count:
            warnings.warn(f"{name!r}: {count} frames are released, and another reduction will lack "
                          "them; give it this exception's `partial` as `initial`", LossWarning, 2)
        raise
    return total
