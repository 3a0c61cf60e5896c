"""Gets the bytes of frames for the caller: copied and then checked, or in place."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import Bytes, Columns, Integrity
from .errors import AbortedError
from .frames import Content, InPlace
from .memory import Slots
from .pages import Pages, PageWatch
from .recycling import Recycler
from .v1.data_pb2 import Attachment

# How much of pages a batch copies, but for its last.
_MOST_COPIED_BYTES = 8 << 20


class Taken(NamedTuple):
    """The frames that are left of the first `used` ones."""

    used: int
    columns: Columns
    content: Content


def _fence() -> None:
    """The nearest thing to a memory fence, for processors that reorder reads."""
    with threading.Lock():
        pass


class SharedPayloads:
    """One reader's. Raises OSError if the daemon's memory cannot be mapped."""

    def __init__(self, attachment: Attachment, lossless: bool, copy: bool) -> None:
        self._slots = Slots(attachment)
        self._pages = Pages(attachment, self._slots) if attachment.HasField("region") else None
        self._copies = copy or not lossless
        self._new = Recycler().array
        #: Whether a message may be gone at any time, and so is copied at once.
        self.is_unheld = not lossless or attachment.gives_way
        self._in_slots = InPlace(self._slots.view, self._slots)
        self._lapped = not lossless
        self._last_watch: PageWatch | None = None
        self._overtaken = False
        self._is_waited_for = attachment.pages_are_held

    def held_message(self, sequence: int, offset: int, length: int) -> Content:
        if not self._copies:
            return self._in_slots
        copy = np.frombuffer(self._slots.view, np.uint8, length, offset).copy()
        self._check_held(sequence)
        return copy

    def held_messages(self, columns: Columns) -> tuple[Columns, Content]:
        if not self._copies:
            return columns, self._in_slots
        copied = columns.copy_from(self._slots.view, self._new)
        self._check_held(int(columns.sequences[0]))
        return copied

    def _check_held(self, sequence: int) -> None:
        _fence()
        if self._slots.oldest() > sequence:
            raise AbortedError(f"frame {sequence} has been overwritten, because its reader was "
                               "deleted, or another client has taken it over; attach again")

    def unheld_messages(self, columns: Columns) -> tuple[Columns, Bytes]:
        """Copies of those that a lossy reader is in time for."""
        # Asked before the copy too, so that a reader that is far behind catches up quickly.
        columns, copies = self._still_there(columns).copy_from(self._slots.view, self._new)
        _fence()
        return self._still_there(columns), copies

    def oldest(self) -> int:
        return self._slots.oldest()

    def _still_there(self, columns: Columns) -> Columns:
        return columns.part(int(columns.sequences.searchsorted(np.uint64(self._slots.oldest()))))

    def pages(self, columns: Columns, most: int) -> Taken:
        """Up to `most` of them, after those that are lost."""
        pages = self._pages
        assert pages is not None
        if self._copies:
            most = min(most, _MOST_COPIED_BYTES // int(columns.lengths[0]) + 1)
        lost = self._lost(pages, columns)
        places = np.flatnonzero(~lost)[:most]
        used = int(places[-1]) + 1 if len(places) else len(lost)
        columns = columns.where(places)
        if not self._copies:
            integrities, overwritten = pages.check(columns)
            columns = columns._replace(integrities=integrities, overwritten=overwritten)
            watch = PageWatch(pages, columns)
            self._last_watch = None if self._is_waited_for or overwritten.any() else watch
            return Taken(used, columns, InPlace(pages.view, watch=watch))
        packed, copies = columns.copy_from(pages.view, self._new)
        _fence()
        integrities, overwritten = pages.check(columns, (packed, copies))
        whole = ~overwritten | (integrities != Integrity.DAMAGED)
        self._lapped |= not whole.all()
        checked = packed._replace(integrities=integrities, overwritten=overwritten)
        return Taken(used, checked.where(whole), copies)

    def _lost(self, pages: Pages, columns: Columns) -> NDArray[np.bool_]:
        lost = pages.lost(columns, self._lapped)
        if lost.any() and not self._lapped:
            self._lapped = True
            lost = pages.lost(columns, lapped=True)
        if self._last_watch is not None:
            self._overtaken |= bool(self._last_watch.look(by_crc=False).overwritten.any())
            self._last_watch = None
        # The oldest page would be overwritten while it is in use, as the last one was.
        if self._overtaken:
            lost |= pages.half_lapped(columns)
            self._overtaken = bool(lost.all())
        return lost
