"""Frames from rdmad, and from its recordings, as NumPy arrays.

    for frame in rdmad.Client().frames("cam"):
        print(frame.sequence, frame.data.mean())
"""

import importlib
from typing import Any

from . import aio
from .client import DEFAULT_TARGET, Client
from .columns import Integrity, Kind
from .errors import (AbortedError, AlreadyExistsError, BlockedWarning, DamageError, DamageWarning,
                     DeadlineExceededError, Error, FailedPreconditionError, FallbackWarning,
                     ForkError, InvalidArgumentError, KeptViewsError, LossError, LossWarning,
                     NotFoundError, PermissionDeniedError, ReleasedError, ResourceExhaustedError,
                     UnavailableError)
from .events import Certainty, Event, EventKind
from .frames import Batch, Frame
from .recorded_frame import RecordedFrame
from .recording import Recording
from .recording_formats import open_recording
from .recording_index import INDEX_DTYPE
from .recording_part import Damage
from .sender import Sender
from .subscription import Subscription
from .tls import Tls
from .v1.diagnosis_pb2 import Diagnosis, Finding
from .v1.endpoint_pb2 import Address, Endpoint
from .v1.image_pb2 import Image, Layout
from .v1.link_pb2 import Link
from .v1.options_pb2 import Options
from .v1.reader_pb2 import Group, Reader
from .v1.region_pb2 import Region
from .version import __version__

__all__ = [
    "DEFAULT_TARGET", "INDEX_DTYPE", "AbortedError", "Address", "AlreadyExistsError", "Batch",
    "BlockedWarning", "Certainty", "Client", "Damage", "DamageError", "DamageWarning",
    "DeadlineExceededError", "Diagnosis", "Endpoint", "Error", "Event", "EventKind",
    "FailedPreconditionError", "FallbackWarning", "Finding", "ForkError", "Frame", "Image",
    "Integrity", "InvalidArgumentError", "KeptViewsError", "Kind", "Layout", "Link", "LossError",
    "Group", "LossWarning", "NotFoundError",
    "Options", "PermissionDeniedError", "Reader", "RecordedFrame", "Recording",
    "Region", "ReleasedError", "ResourceExhaustedError", "Sender", "Subscription", "Tls",
    "UnavailableError", "__version__", "aio", "open_recording",
]


def __getattr__(name: str) -> Any:
    """`rdmad.dask` needs a package that is optional, and slow to import."""
    if name == "dask":
        return importlib.import_module(".dask", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
