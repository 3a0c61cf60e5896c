"""A frame of a recording."""

import struct
from dataclasses import dataclass, field

import numpy as np

from .arrays import PLAIN, Arrays, Shaped
from .columns import Bytes, Integrity, Kind
from .events import Event
from .frames import source_of
from .losses import News
from .recording_part import Part, Record
from .v1.data_pb2 import FrameMetadata

_HAS_IMMEDIATE, _HAS_METADATA, _HAS_SOURCE, _HAS_IMAGE = 1, 4, 8, 16
_METADATA = struct.Struct("<QQIIIII")
_METADATA_FIELDS = ("seconds", "written_bytes", "nanoseconds", "flags", "psn", "crc",
                    "frame_number")
_SOURCE = struct.Struct("<16sH")
_IMAGE = struct.Struct("<28xI")
_INTEGRITIES = {integrity.value: integrity for integrity in Integrity}
_KINDS = {kind.value: kind for kind in Kind}


@dataclass(slots=True, eq=False)
class RecordedFrame(Shaped):
    """In Rogue's format `data` is a read-only view, and what only an index tells may be None.

    `flags` and `error` are from Rogue's header. A frame with an error is DAMAGED. The rest is as a
    live frame's; `missed` counts those in a gap of the recording.
    """

    data: Bytes
    channel: int
    sequence: int | None
    receive_time_ns: int | None
    immediate: int | None
    integrity: Integrity | None
    flags: int = 0
    error: int = 0
    missed: int = 0
    lost_before: int = 0
    events: tuple[Event, ...] = ()
    kind: Kind | None = None
    source: tuple[str, int] | None = None
    metadata: FrameMetadata | None = None
    _arrays: Arrays = field(default=PLAIN, repr=False)
    _record: bytes = field(default=b"", repr=False)
    _number: int | None = field(default=None, repr=False)

    @classmethod
    def of(cls, part: Part, record: Record, news: News) -> "RecordedFrame":
        data = np.frombuffer(part.data, np.uint8, record.length, record.offset)
        if (listed := record.listed) is None:
            return cls(data, record.channel, None, None, None,
                       Integrity.DAMAGED if record.rogue_error else None, record.rogue_flags,
                       record.rogue_error, *news)
        frame = cls(data, record.channel, listed.sequence, listed.time_ns,
                    listed.immediate if listed.flags & _HAS_IMMEDIATE else None,
                    _INTEGRITIES.get(listed.integrity, Integrity.UNKNOWN), record.rogue_flags,
                    record.rogue_error, *news, _KINDS.get(listed.kind))
        if listed.flags & _HAS_SOURCE:
            frame.source = source_of(*_SOURCE.unpack_from(listed.detail))
        if listed.flags & _HAS_METADATA:
            frame.metadata = FrameMetadata(
                **dict(zip(_METADATA_FIELDS, _METADATA.unpack_from(listed.detail))))
        frame._arrays = part.arrays
        if listed.flags & _HAS_IMAGE:
            end = max(len(data) - _IMAGE.unpack_from(listed.detail)[0], 0)
            frame.data, frame._record = data[:end], data[end:].tobytes()
        return frame

    def _array_bytes(self) -> tuple[Bytes, Kind | None]:
        if self._record:
            self._arrays.records(self._record)
        return self.data, self.kind

    @property
    def frame_number(self) -> int | None:
        """In HDF5, a counter's value is one too."""
        own: int | None = super(RecordedFrame, self).frame_number
        return self._number if own is None else own

    @property
    def length(self) -> int:
        return len(self.data)
