"""A frame, and a batch of them."""

import enum
import functools
import ipaddress
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .errors import InvalidArgumentError, ReleasedError
from .memory import Memory
from .v1.data_pb2 import FrameMetadata

Bytes = NDArray[np.uint8]


class Integrity(enum.IntEnum):
    VERIFIED = 1
    DAMAGED = 2
    UNKNOWN = 3


class Kind(enum.IntEnum):
    MESSAGE = 1
    PAGE = 2
    #: A WRITE that names no page. It has a length, and no data.
    NOTICE = 3


@functools.lru_cache(maxsize=4096)
def _absent(dtype: str, size: int) -> NDArray[Any]:
    """Stands for a column that the daemon has left out. It takes no memory, and is read-only."""
    return np.broadcast_to(np.empty((), dtype) if dtype == "O" else np.zeros((), dtype), size)


def _source_of(address: bytes, port: int) -> tuple[str, int] | None:
    if not port and not any(address):
        return None
    ip = ipaddress.IPv6Address(address)
    return str(ip.ipv4_mapped or ip), port


class Columns(NamedTuple):
    sequences: NDArray[np.uint64]
    # In the Memory that goes with them.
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

    @classmethod
    def of(cls, response: Any) -> "Columns":
        read = np.frombuffer
        size = len(response.has_immediates)

        def optional(column: bytes, dtype: str) -> NDArray[Any]:
            return read(column, dtype) if column else _absent(dtype, size)

        metadata = _absent("O", size)
        if response.metadata:
            metadata = np.empty(size, np.object_)
            metadata[:] = list(response.metadata)
        return cls(read(response.sequences, "<u8"), read(response.offsets_bytes, "<u8"),
                   read(response.lengths_bytes, "<u4"), read(response.immediates, "<u4"),
                   read(response.has_immediates, "?"), read(response.channels, "<u4"),
                   read(response.receive_times_ns, "<i8"), read(response.integrities, "u1"),
                   optional(response.overwritten, "?"), metadata,
                   optional(response.source_addresses, "V16"),
                   optional(response.source_ports, "<u4"))

    def part(self, start: int, stop: int | None = None) -> "Columns":
        if start == 0 and (stop is None or stop >= len(self.sequences)):
            return self
        columns: Iterable[Any] = self
        return Columns._make(column[start:stop] for column in columns)

    def packed(self) -> "Columns":
        """With the offsets of payloads that follow one another."""
        return self._replace(offsets=self.lengths.cumsum(dtype=np.uint64) - self.lengths)

    def where(self, wanted: NDArray[np.bool_]) -> "Columns":
        columns: Iterable[Any] = self
        return Columns._make(column[wanted] for column in columns)

    def spans(self) -> list[tuple[int, int]]:
        return list(zip(self.offsets.tolist(), self.lengths.tolist()))


class Held:
    """Frames whose bytes can be asked for until they are released.

    Every array that is handed out derives from one root, so the root's life tells whether any is
    still in use.
    """

    __slots__ = ("kind", "_memory", "_root", "_on_release", "_frozen", "_first", "_last")

    def __init__(self, kind: Kind, memory: Memory | None, first: int, last: int,
                 on_release: Callable[["Held"], None] | None) -> None:
        self.kind = kind
        self._memory = memory
        self._root: Bytes | None = None
        self._on_release = on_release
        self._frozen = False
        self._first = first
        self._last = last

    def release(self) -> None:
        """Says that it is dealt with, without waiting for the loop to move on."""
        if self._on_release:
            self._on_release(self)

    def _spans(self) -> list[tuple[int, int]]:
        raise NotImplementedError

    def _bytes(self, offset: int = 0, length: int = -1) -> Bytes:
        if self._memory is None:
            raise ReleasedError(
                f"the bytes of frame {self._first} are gone: it was released when the loop moved "
                "on, or payloads is \"none\"; to keep them, keep its array or a copy in the loop")
        if not self._frozen and self._memory.oldest() > self._first:
            raise ReleasedError(f"frame {self._first} has been overwritten, because its reader was "
                                "deleted, or another client has taken it over")
        if self._root is None:
            self._root = np.frombuffer(self._memory.view, np.uint8, length, offset)
        return self._root

    def _let_go(self) -> "weakref.ref[Bytes] | None":
        """Ends access. Returns the root, if an array over it is still in use."""
        root = None if self._root is None else weakref.ref(self._root)
        self._memory = self._root = self._on_release = None
        return root if root is not None and root() is not None else None

    def _outlive_stream(self) -> bool:
        """Returns False if it is too late."""
        self._on_release = None
        if self._memory is not None and self._memory.oldest() <= self._first:
            self._memory.freeze(self._spans())
            self._frozen = True
        return self._frozen


class Frame(Held):
    """One received message. `missed` frames were skipped just before it, by a lossy reader."""

    __slots__ = ("sequence", "_offset", "length", "immediate", "channel", "receive_time_ns",
                 "_integrity", "_overwritten", "metadata", "_source_address", "_source_port",
                 "missed")

    metadata: FrameMetadata | None

    def __init__(self, row: tuple[Any, ...], kind: Kind, missed: int, memory: Memory | None,
                 on_release: Callable[[Held], None] | None) -> None:
        (self.sequence, self._offset, self.length, immediate, has_immediate, self.channel,
         self.receive_time_ns, self._integrity, self._overwritten, self.metadata,
         self._source_address, self._source_port) = row
        self.immediate = immediate if has_immediate else None
        self.missed = missed
        super().__init__(kind, memory, self.sequence, self.sequence, on_release)

    @property
    def data(self) -> Bytes:
        """A read-only view. That of a slot may be kept, but a page is the peer's to write again."""
        return self._bytes(self._offset, 0 if self.kind is Kind.NOTICE else self.length)

    @property
    def integrity(self) -> Integrity:
        return Integrity(self._integrity)

    @property
    def source(self) -> tuple[str, int] | None:
        """The IP address and port that a datagram came from."""
        return _source_of(self._source_address, self._source_port)

    @property
    def overwritten(self) -> bool:
        """Whether its page has been written again. Ask after using `data`, in the loop."""
        return bool(self._overwritten or self._memory and self._memory.reused(
            np.array([self._offset], np.uint64), np.array([self.sequence], np.uint64))[0])

    def _spans(self) -> list[tuple[int, int]]:
        return [(self._offset, self.length)]

    def __repr__(self) -> str:
        return f"Frame(sequence={self.sequence}, channel={self.channel}, length={self.length})"


class Batch(Held):
    """Frames of one kind as columns, which outlive it. Indexing and iterating give their `data`."""

    def __init__(self, columns: Columns, kind: Kind, missed: int, memory: Memory | None,
                 on_release: Callable[[Held], None] | None) -> None:
        (self.sequences, self._offsets, self.lengths, self.immediates, self.has_immediates,
         self.channels, self.receive_times_ns, self.integrities, _, self.metadata,
         self.source_addresses, self.source_ports) = self._columns = columns
        self.missed = missed
        super().__init__(kind, memory, int(self.sequences[0]), int(self.sequences[-1]), on_release)

    @property
    def sources(self) -> list[tuple[str, int] | None]:
        """Each frame's `source`, made from the columns `source_addresses` and `source_ports`."""
        return list(map(_source_of, self.source_addresses.tolist(), self.source_ports.tolist()))

    @property
    def overwritten(self) -> NDArray[np.bool_]:
        """As a frame's."""
        if self._memory is None:
            return self._columns.overwritten
        return self._columns.overwritten | self._memory.reused(self._offsets, self.sequences)

    def __len__(self) -> int:
        return len(self.sequences)

    def __getitem__(self, index: int) -> Bytes:
        offset = int(self._offsets[index])
        return self._bytes()[offset:offset + int(self.lengths[index])]

    def __iter__(self) -> Iterator[Bytes]:
        return (self._bytes()[offset:offset + length] for offset, length in self._spans())

    def array(self, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """A row for each frame. It is a view if they are evenly spaced, and otherwise a copy."""
        if self.kind is Kind.NOTICE:
            return np.empty((len(self), 0), dtype)
        length = int(self.lengths[0])
        if (self.lengths != length).any():
            raise InvalidArgumentError(
                f"the frames have {self.lengths.min()} to {self.lengths.max()} bytes, so they "
                "make no array; iterate over the batch")
        steps = np.diff(self._offsets.astype(np.int64))
        step = int(steps[0]) if len(steps) else length
        if step < 0 or (steps != step).any():
            return np.stack(list(self)).view(dtype)
        rows: Bytes = np.ndarray((len(self), length), np.uint8, self._bytes(),
                                 int(self._offsets[0]), (step, 1))
        return rows.view(dtype)

    def _spans(self) -> list[tuple[int, int]]:
        return self._columns.spans()

    def __repr__(self) -> str:
        return f"Batch({len(self)} frames, sequence {self._first} to {self._last})"
