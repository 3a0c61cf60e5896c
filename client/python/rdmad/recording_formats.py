"""Reading what `rdmactl record` or Rogue has written."""

import os
from pathlib import Path

from . import recording_hdf5, recording_rogue
from .losses import OnLoss
from .recording import Recording


def open_recording(path: str | os.PathLike[str], *, strict: bool = False,
                   on_loss: OnLoss = "warn") -> Recording:
    """Opens a recording of either format with all its parts, or a plain Rogue file.

    Iterating gives the frames that are whole in the file. It warns of damage to the file, with its
    offset, and of frames that were DAMAGED when they came. With `strict` it raises DamageError
    there instead, and on indexing if frames may be missing. `on_loss` is as for a live loop.
    """
    path = Path(path)
    if 0 in recording_rogue.find_parts(path) and recording_hdf5.is_hdf5(path):
        return recording_hdf5.Hdf5Recording(path, strict, on_loss)
    return recording_rogue.RogueRecording(path, strict, on_loss)
