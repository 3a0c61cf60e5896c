"""One HDF5 file of a recording. docs/hdf5.md describes its datasets."""

import functools
import json
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import json_format
from numpy.typing import NDArray

from .arrays import Arrays
from .columns import Bytes, Integrity, Kind
from .errors import DamageError, Error, FailedPreconditionError, InvalidArgumentError
from .events import Certainty, Event, EventKind
from .frames import source_of
from .hdf5_file import Hdf5File, need
from .recorded_frame import RecordedFrame
from .recording_index import INDEX_DTYPE, is_sealed, printable
from .v1.data_pb2 import FrameMetadata
from .v1.image_pb2 import Layout

_VERSION = 1
# What h5py raises for a file that is damaged.
_FAILURES = (OSError, KeyError, RuntimeError, ValueError, IndexError)
# In the order that a row's seal covers them. A file has those that its frames need.
_COLUMNS = ("data/sequence", "data/receive_time_ns", "data/length", "data/integrity", "data/offset",
            "data/frame_number", "data/packet_mask", "rdmad/header", "rdmad/raw_header",
            "data/sender_time_ns", "rdmad/sender_metadata", "rdmad/source", "rdmad/frames")
_LOADED_BYTES = 64 << 10
_START_OF_FRAME = 2
_KINDS = {kind.value: kind for kind in Kind}


class Hdf5Part:
    """It has the frames that the file has when it is opened."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._shared: Hdf5File | None = Hdf5File.open(path, self)
            self._file = self._shared.file
            dataset = self._shared.dataset
            self.description = self._describe()
            # It grows last, so the others have at least as many.
            self.sequences = dataset("data/sequence")
            self.frame_count = len(self.sequences)
            self._columns = {name.split("/")[1]: column for name in _COLUMNS[1:]
                             if (column := dataset(name)) is not None}
            self._columns = {"sequence": self.sequences, **self._columns}
            self._layout = json_format.Parse(self.description["layout"] or "{}", Layout(),
                                             ignore_unknown_fields=True)
            data, rest = dataset("data/data"), dataset("rdmad/rest")
            self._rows, self._stream = (data, rest) if self._layout.shape else (None, data)
            self._events = dataset("rdmad/events")
            self.event_count = 0 if self._events is None else len(self._events)
        except (FileNotFoundError, PermissionError, Error):
            raise
        except _FAILURES as error:
            cure = "try `rdmactl mend`" if Path(f"{path}.journal").exists() else "copy it again"
            raise DamageError(f"{str(path)!r} is damaged or cut short ({error}); {cure}") from None
        self._arrays = Arrays(self._layout)
        self._row_type = np.dtype([(name, column.dtype, column.shape[1:])
                                   for name, column in self._columns.items()])
        self._loaded: tuple[int, Any] = (-1, None)

    def _describe(self) -> dict[str, Any]:
        if "entry/rdmad" not in self._file:
            raise InvalidArgumentError(
                f"{str(self.path)!r} is HDF5, but rdmactl has not written it; open it with h5py")
        description: dict[str, Any] = json.loads(self._file["entry/rdmad"].attrs["description"])
        if description["version"] > _VERSION:
            raise FailedPreconditionError(
                f"{str(self.path)!r} has format version {description['version']}, and this release "
                f"knows up to {_VERSION}; use a newer rdmad package")
        return description

    def close(self) -> None:
        if self._shared is not None:
            self._shared.leave(self)
            self._shared = None

    def metadata(self) -> dict[str, Any]:
        found: dict[str, Any] = {}

        def add(key: str, member: Any) -> None:
            if hasattr(member, "dtype"):
                value = member[()]
                found[key] = (value.decode(errors="backslashreplace") if isinstance(value, bytes)
                              else value.tolist())

        self._file["entry/metadata"].visititems(add)
        return found

    @functools.cached_property
    def events(self) -> list[Event | None]:
        """None for one that is corrupt."""
        try:
            rows = self._events[:self.event_count]
        except _FAILURES:
            return [None]
        return [Event(EventKind(row["kind"]), int(row[0]), int(row[1]), int(row[2]),
                      Certainty(row["certainty"]), int(row["repeat_count"]),
                      printable(row["reason"]), printable(row["text"]))
                if is_sealed(memoryview(row.tobytes())) else None for row in rows]

    def table(self) -> NDArray[Any]:
        """With INDEX_DTYPE, in which `offset` is the row."""
        table = np.zeros(self.frame_count, INDEX_DTYPE)
        for name in ("sequence", "receive_time_ns", "length", "integrity"):
            table[name] = self._columns[name][:self.frame_count]
        frames = self._columns["frames"][:self.frame_count]
        for name in ("immediate", "checksum", "channel", "seal"):
            table[name] = frames[name]
        table["flags"], table["offset"] = frames["has_immediate"], np.arange(self.frame_count)
        return table

    def _read_rows(self, start: int, stop: int) -> NDArray[Any]:
        rows = np.zeros(stop - start, self._row_type)
        for name, column in self._columns.items():
            rows[name] = column[start:stop]
        return rows

    def row(self, number: int) -> Any:
        """The frame's entries in all the columns, or None if those are corrupt."""
        count = max(_LOADED_BYTES // self._row_type.itemsize, 1)
        start = number - number % count
        try:
            if self._loaded[0] != start:
                self._loaded = start, self._read_rows(start, min(start + count, self.frame_count))
        except _FAILURES:
            return None
        row = self._loaded[1][number - start]
        return row if is_sealed(memoryview(row.tobytes())) else None

    def frame(self, number: int, row: Any) -> RecordedFrame | None:
        """None if it fails its checksum."""
        details = row["frames"]
        data = self._payload(number, row)
        if data is None or zlib.crc32(data.data) != details["checksum"]:
            return None
        integrity = Integrity(row["integrity"])
        frame = RecordedFrame(
            data, int(details["channel"]), int(row["sequence"]), int(row["receive_time_ns"]),
            int(details["immediate"]) if details["has_immediate"] else None, integrity,
            _START_OF_FRAME, integrity * (integrity is Integrity.DAMAGED),
            kind=_KINDS.get(details["kind"]), _arrays=self._arrays)
        if "frame_number" in self._columns:
            frame._number = int(row["frame_number"])
        if "source" in self._columns:
            frame.source = source_of(row["source"]["address"].tobytes(), int(row["source"]["port"]))
        if "sender_metadata" in self._columns and frame.kind is Kind.PAGE:
            fields = row["sender_metadata"]
            frame.metadata = FrameMetadata(**dict(zip(fields.dtype.names, fields.tolist())))
        if "packet_mask" in self._columns:
            parts = (row["header"].tobytes() if "header" in self._columns else b"",
                     np.packbits(row["packet_mask"], bitorder="little").tobytes(),
                     row["raw_header"].tobytes() if "raw_header" in self._columns else b"")
            frame._record = struct.pack("<Q", frame._number) + b"".join(
                part + bytes(-len(part) % 8) for part in parts)
        return frame

    def _payload(self, number: int, row: Any) -> Bytes | None:
        if self.description["is_compressed"]:
            self._load_filter()
        length = int(row["length"])
        try:
            data: Bytes = np.empty(0, np.uint8)
            if self._rows is not None:
                data = self._rows[number].reshape(-1).view(np.uint8)[:length]
            if length > len(data):
                start = int(row["offset"])
                data = np.concatenate([data, self._stream[start:start + length - len(data)]])
        except _FAILURES:
            return None
        return data

    def _load_filter(self) -> None:
        """Or every frame would seem to be damaged."""
        blosc = need("hdf5plugin", self.path).BLOSC_ID
        if not need("h5py", self.path).h5z.filter_avail(blosc):
            raise FailedPreconditionError(
                f"{str(self.path)!r} is compressed, and hdf5plugin has no Blosc filter here; on "
                "Debian, install hdf5-filter-plugin-blosc-serial")
