"""What the daemon says of frames, as arrays with an entry for each."""

import enum
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


class Named(enum.IntEnum):
    """It prints by its name."""

    def __str__(self) -> str:
        return self.name

    def __format__(self, spec: str) -> str:
        is_for_number = spec.endswith(tuple("bdnoxX"))
        return format(self.value if is_for_number else self.name, spec)


class Integrity(Named):
    VERIFIED = 1
    DAMAGED = 2
    UNKNOWN = 3


class Kind(Named):
    MESSAGE = 1
    PAGE = 2
    #: A WRITE that names no page. It has a length, and no data.
    NOTICE = 3


@functools.lru_cache(maxsize=4096)
def absent(dtype: str, size: int) -> NDArray[Any]:
    """Stands for a column that the daemon has left out. It takes no memory, and is read-only."""
    return np.broadcast_to(np.empty((), dtype) if dtype == "O" else np.zeros((), dtype), size)


def _new_bytes(size: int) -> Bytes:
    return np.empty(size, np.uint8)


class Columns(NamedTuple):
    sequences: NDArray[np.uint64]
    # In the bytes that go with them.
    offsets: NDArray[np.uint64]
    lengths: NDArray[np.uint32]
    immediates: NDArray[np.uint32]
    has_immediates: NDArray[np.bool_]
    channels: NDArray[np.uint32]
    receive_times_ns: NDArray[np.int64]
    integrities: NDArray[np.uint8]
    overwritten: NDArray[np.bool_]
    # A FrameMetadata or None.
    metadata: NDArray[np.object_]
    source_addresses: NDArray[np.void]
    source_ports: NDArray[np.uint32]
    # Of no length, but for images.
    image_records: NDArray[np.void]

    @classmethod
    def of(cls, response: Any) -> "Columns":
        read = np.frombuffer
        size = len(response.has_immediates)

        def optional(column: bytes, dtype: str) -> NDArray[Any]:
            return read(column, dtype) if column else absent(dtype, size)

        metadata = absent("O", size)
        if response.metadata:
            metadata = np.empty(size, np.object_)
            metadata[:] = list(response.metadata)
        return cls(read(response.sequences, "<u8"), read(response.offsets_bytes, "<u8"),
                   read(response.lengths_bytes, "<u4"), read(response.immediates, "<u4"),
                   read(response.has_immediates, "?"), read(response.channels, "<u4"),
                   read(response.receive_times_ns, "<i8"), read(response.integrities, "u1"),
                   optional(response.overwritten, "?"), metadata,
                   optional(response.source_addresses, "V16"),
                   optional(response.source_ports, "<u4"),
                   optional(response.image_records,
                            f"V{len(response.image_records) // max(size, 1)}"))

    def part(self, start: int, stop: int | None = None) -> "Columns":
        if start == 0 and (stop is None or stop >= len(self.sequences)):
            return self
        columns: Iterable[Any] = self
        return Columns._make(column[start:stop] for column in columns)

    def packed(self) -> "Columns":
        """With the offsets of payloads that follow one another."""
        return self._replace(offsets=self.lengths.cumsum(dtype=np.uint64) - self.lengths)

    def where(self, wanted: NDArray[Any]) -> "Columns":
        columns: Iterable[Any] = self
        return Columns._make(column[wanted] for column in columns)

    def spans(self) -> list[tuple[int, int]]:
        return list(zip(self.offsets.tolist(), self.lengths.tolist()))

    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(np.asarray(column).tolist() for column in self)))

    def strided(self, view: "memoryview | Bytes") -> Bytes | None:
        """A row of `view` for each frame, if they have one length and are evenly spaced."""
        return _strided(view, self.offsets.astype(np.int64), self.lengths)

    def copy_from(self, view: memoryview,
                  new: Callable[[int], Bytes] = _new_bytes) -> tuple["Columns", Bytes]:
        """The frames' bytes in an array of their own, and the columns that go with that."""
        packed, copies = self.packed(), new(int(self.lengths.sum()))
        if not len(copies):
            return packed, copies
        # Slots are used in turn, so a batch often has the last of them and then the first.
        offsets = self.offsets.astype(np.int64)
        turn = int(offsets.argmin())
        for part in (slice(turn), slice(turn, None)) if turn else (slice(None),):
            _gather(view, offsets[part], self.lengths[part], copies[int(packed.offsets[part][0]):])
        return packed, copies


def _strided(view: "memoryview | Bytes", offsets: NDArray[np.int64],
             lengths: NDArray[np.uint32]) -> Bytes | None:
    length = int(lengths[0])
    steps = offsets[1:] - offsets[:-1]
    step = int(steps[0]) if len(steps) else length
    if step < 0 or (steps != step).any() or (lengths != length).any():
        return None
    return np.ndarray((len(lengths), length), np.uint8, view, int(offsets[0]), (step, 1))


def _gather(view: memoryview, offsets: NDArray[np.int64], lengths: NDArray[np.uint32],
            into: Bytes) -> None:
    if (rows := _strided(view, offsets, lengths)) is not None:
        into[:rows.size].reshape(rows.shape)[:] = rows
        return
    target, start = into.data, 0
    for offset, length in zip(offsets.tolist(), lengths.tolist()):
        target[start:start + length] = view[offset:offset + length]
        start += length
