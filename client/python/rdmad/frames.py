"""A frame, and a batch of them."""

import ipaddress
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .arrays import Arrays, Shaped
from .columns import Bytes, Columns, Integrity, Kind
from .errors import InvalidArgumentError, ReleasedError
from .losses import News
from .memory import Slots
from .pages import PageWatch


def source_of(address: bytes, port: int) -> tuple[str, int] | None:
    if not port and not any(address):
        return None
    ip = ipaddress.IPv6Address(address)
    return str(ip.ipv4_mapped or ip), port


class InPlace(NamedTuple):
    """Shared memory that frames lie in: the slots, or the region with a watch on their pages."""

    view: memoryview
    slots: Slots | None = None
    watch: PageWatch | None = None


#: Where frames' bytes are. An array is the caller's own, and None stands for no payloads.
Content = Bytes | InPlace | None


class Held:
    """Frames that a lossless reader holds until they are released.

    Every view of shared memory that is handed out derives from one root, so the root's life tells
    whether any is still in use.
    """

    __slots__ = ("kind", "_root", "_in_place", "_watch", "_on_release", "_first", "_turn",
                 "repeated", "__weakref__")

    def __init__(self, kind: Kind, content: Content, first: int,
                 on_release: Callable[["Held"], None] | None) -> None:
        self.kind = kind
        self._root: Bytes | None = None
        self._in_place: InPlace | None = None
        self._watch: PageWatch | None = None
        if isinstance(content, InPlace):
            self._in_place, self._watch = content, content.watch
        else:
            self._root = content
        self._on_release = on_release
        self._first = first
        #: Where it is in the order of its reader's releases.
        self._turn = first
        #: Whether another member of the group has had it, and has left without releasing it.
        self.repeated = False

    def release(self) -> None:
        """Says that it is dealt with. With `release="manual"` any thread may, in any order."""
        if self._on_release:
            self._on_release(self)

    def _bytes(self, offset: int = 0, length: int = -1) -> Bytes:
        if self._in_place is not None:
            if self._is_stolen():
                raise ReleasedError(f"frame {self._first} has been overwritten, because its reader "
                                    "was deleted, or another client has taken it over")
            if self._root is None:
                self._root = np.frombuffer(self._in_place.view, np.uint8, length, offset)
        if self._root is None:
            raise ReleasedError(
                f"the bytes of frame {self._first} are gone: it was released when the loop moved "
                "on, or payloads is \"none\"; to keep them, leave out copy=False")
        return self._root

    def _is_stolen(self) -> bool:
        slots = self._in_place and self._in_place.slots
        return bool(slots and slots.oldest() > self._first)

    def _copy(self, view: memoryview) -> Bytes:
        raise NotImplementedError

    def _let_go(self, stay_readable: bool = False) -> Bytes | None:
        """Ends access to shared memory. Returns the root, if a view of that is still in use."""
        self._on_release = None
        if self._in_place is None:
            return None
        shared = None if self._root is None else weakref.ref(self._root)
        self._root = self._copy(self._in_place.view) if stay_readable else None
        if stay_readable and self._is_stolen():
            self._root = None
        self._in_place = None
        kept = shared() if shared else None
        if self._watch is not None and kept is None:
            self._watch.end(by_crc=stay_readable or shared is not None)
        return kept


class Frame(Held, Shaped):
    """One received message, page or image.

    Since the frame before it, `lost_before` frames were lost, and `events` have happened. Of the
    lost ones, `missed` had arrived, and were skipped by this reader.
    """

    __slots__ = ("sequence", "_offset", "length", "immediate", "channel", "receive_time_ns",
                 "_integrity", "_overwritten", "metadata", "_source_address", "_source_port",
                 "_record", "_arrays", "missed", "lost_before", "events")

    def __init__(self, row: tuple[Any, ...], kind: Kind, news: News, content: Content,
                 on_release: Callable[[Held], None] | None, arrays: Arrays) -> None:
        (self.sequence, self._offset, self.length, immediate, has_immediate, self.channel,
         self.receive_time_ns, self._integrity, self._overwritten, self.metadata,
         self._source_address, self._source_port, self._record) = row
        self._arrays = arrays
        self.immediate = immediate if has_immediate else None
        self.missed, self.lost_before, self.events = news
        super().__init__(kind, content, self.sequence, on_release)

    @property
    def data(self) -> Bytes:
        """The caller's own array, or with `copy=False` a read-only view that holds its slot."""
        return self._bytes(self._offset, self.length)

    def _array_bytes(self) -> tuple[Bytes, Kind]:
        return self.data, self.kind

    @property
    def integrity(self) -> Integrity:
        return Integrity(self._watch.look().integrities[0] if self._watch else self._integrity)

    @property
    def source(self) -> tuple[str, int] | None:
        """The IP address and port that a datagram came from."""
        return source_of(self._source_address, self._source_port)

    @property
    def overwritten(self) -> bool:
        """Whether its page may have been written again. With `copy=False`, ask after using it."""
        return bool(self._watch.look().overwritten[0] if self._watch else self._overwritten)

    def _copy(self, view: memoryview) -> Bytes:
        return np.frombuffer(view, np.uint8, self.length, self._offset).copy()

    def __repr__(self) -> str:
        return f"Frame(sequence={self.sequence}, channel={self.channel}, length={self.length})"


class Batch(Held):
    """Frames of one kind as columns, which outlive it. Indexing and iterating give their `data`.

    `missed`, `lost_before` and `events` are those of all its frames together.
    """

    def __init__(self, columns: Columns, kind: Kind, news: News, content: Content,
                 on_release: Callable[[Held], None] | None, arrays: Arrays) -> None:
        (self.sequences, _, self.lengths, self.immediates, self.has_immediates, self.channels,
         self.receive_times_ns, _, _, self.metadata, self.source_addresses,
         self.source_ports, _) = self._columns = columns
        self._arrays = arrays
        self.missed, self.lost_before, self.events = news
        super().__init__(kind, content, int(self.sequences[0]), on_release)

    @property
    def sources(self) -> list[tuple[str, int] | None]:
        """Each frame's `source`, made from the columns `source_addresses` and `source_ports`."""
        return list(map(source_of, self.source_addresses.tolist(), self.source_ports.tolist()))

    @property
    def integrities(self) -> NDArray[np.uint8]:
        return (self._watch.look() if self._watch else self._columns).integrities

    @property
    def overwritten(self) -> NDArray[np.bool_]:
        """As a frame's."""
        return (self._watch.look() if self._watch else self._columns).overwritten

    @property
    def frame_numbers(self) -> NDArray[np.uint64]:
        """These four are for images, and have an entry for each. See Frame."""
        return self._records()["frame_number"].copy()

    @property
    def packet_masks(self) -> NDArray[np.bool_]:
        return self._arrays.masks(self._records())

    @property
    def headers(self) -> NDArray[Any]:
        """A structured array, with a column for each named field."""
        return self._records()["header"].copy()

    @property
    def raw_headers(self) -> Bytes:
        return self._arrays.raw_headers(self._records())

    def _records(self) -> NDArray[Any]:
        return self._arrays.records(self._columns.image_records)

    def __len__(self) -> int:
        return len(self.sequences)

    def __getitem__(self, index: int) -> Bytes:
        offset = int(self._columns.offsets[index])
        return self._bytes()[offset:offset + int(self.lengths[index])]

    def __iter__(self) -> Iterator[Bytes]:
        return (self[index] for index in range(len(self)))

    def array(self, dtype: DTypeLike = None) -> NDArray[Any]:
        """Each frame's `array`, or with a `dtype` a row of that for each.

        With `copy=False` it is a view only if they are evenly spaced.
        """
        if self.kind is Kind.NOTICE:
            return np.empty((len(self), 0), np.uint8 if dtype is None else dtype)
        if (self.lengths != self.lengths[0]).any():
            raise InvalidArgumentError(
                f"the frames have {self.lengths.min()} to {self.lengths.max()} bytes, so they "
                "make no array; iterate over the batch")
        rows = self._columns.strided(self._bytes())
        if rows is None:
            _, copies = self._columns.copy_from(self._bytes().data)
            rows = copies.reshape(len(self), int(self.lengths[0]))
        return self._arrays.of(rows, self.kind) if dtype is None else rows.view(dtype)

    def _copy(self, view: memoryview) -> Bytes:
        self._columns, copies = self._columns.copy_from(view)
        return copies

    def __repr__(self) -> str:
        return f"Batch({len(self)} frames, sequence {self._first} to {self.sequences[-1]})"
