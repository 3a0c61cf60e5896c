"""Whether a page of the region still holds its frame. data.proto describes the marks."""

import zlib

import numpy as np
from numpy.typing import NDArray

from .columns import Bytes, Columns, Integrity
from .memory import Slots, map_region
from .v1.data_pb2 import Attachment

_DOUBTED = np.uint64(1 << 63)
_ONE = np.uint64(1)


class Pages:
    """Raises OSError if the region cannot be mapped."""

    def __init__(self, attachment: Attachment, slots: Slots) -> None:
        self.view = map_region(attachment.region, writable=False)
        self._page_bytes = np.uint64(attachment.region.page_bytes)
        self._marks = slots.page_marks
        self._crc_mask = attachment.page_crc_mask if attachment.HasField("page_crc_mask") else None

    def lost(self, pages: Columns, lapped: bool) -> NDArray[np.bool_]:
        """Which it is a waste of time to read.

        A reader that the sender has `lapped` would get only doubted pages if it went on with the
        oldest, so it takes one only if that is the newest, or has a CRC to settle the doubt.
        """
        marks, ends = self._marks_of(pages), pages.sequences + _ONE
        lost: NDArray[np.bool_] = marks & ~_DOUBTED != ends
        if not lapped:
            return lost
        doubted = (marks != ends) & self._followed(pages, 1)
        if self._crc_mask is not None:
            doubted &= (pages.integrities == Integrity.DAMAGED) | np.array(
                [not metadata.crc for metadata in pages.metadata], bool)
        lost |= doubted
        return lost

    def half_lapped(self, pages: Columns) -> NDArray[np.bool_]:
        """To which the sender is at least half way round."""
        return self._followed(pages, (len(self._marks) + 1) // 2)

    def check(self, pages: Columns, content: "tuple[Columns, Bytes | memoryview] | None" = None
              ) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """Their `integrities` and `overwritten`, as of the reads before this call.

        `content` is where those were, for the frames' own CRCs.
        """
        marks, ends = self._marks_of(pages), pages.sequences + _ONE
        overwritten: NDArray[np.bool_] = marks != ends
        integrities = pages.integrities.copy()
        integrities[overwritten & (integrities == Integrity.VERIFIED)] = Integrity.UNKNOWN
        integrities[marks & ~_DOUBTED != ends] = Integrity.DAMAGED
        if content is None or self._crc_mask is None:
            return integrities, overwritten
        for i, (offset, length) in enumerate(content[0].spans()):
            metadata = pages.metadata[i]
            if integrities[i] == Integrity.DAMAGED or not metadata.crc:
                continue
            written = content[1][offset:offset + min(metadata.written_bytes, length)]
            if zlib.crc32(np.asarray(written).data) ^ self._crc_mask == metadata.crc:
                integrities[i], overwritten[i] = Integrity.VERIFIED, False
            elif pages.integrities[i] == Integrity.VERIFIED:
                integrities[i], overwritten[i] = Integrity.DAMAGED, True
        return integrities, overwritten

    def _marks_of(self, pages: Columns, distance: int = 0) -> NDArray[np.uint64]:
        numbers = pages.offsets // self._page_bytes + np.uint64(distance)
        return self._marks.take(numbers.astype(np.intp), mode="wrap")

    def _followed(self, pages: Columns, distance: int) -> NDArray[np.bool_]:
        """Whether the page that is so many further on holds a later frame."""
        return self._marks_of(pages, distance) & ~_DOUBTED > pages.sequences + _ONE


class PageWatch:
    """What has become of pages that are used in place. What it has found once, it keeps."""

    def __init__(self, pages: Pages, columns: Columns) -> None:
        self._pages: Pages | None = pages
        self._columns = columns

    def look(self, by_crc: bool = True) -> Columns:
        if self._pages is not None:
            columns = self._columns
            integrities, overwritten = self._pages.check(
                columns, (columns, self._pages.view) if by_crc else None)
            self._columns = columns._replace(
                integrities=np.where(columns.overwritten & (integrities != Integrity.DAMAGED),
                                     columns.integrities, integrities),
                overwritten=columns.overwritten | overwritten)
        return self._columns

    def end(self, by_crc: bool = True) -> None:
        """Nothing shows the pages any more, so what happens to them later no longer matters."""
        self.look(by_crc)
        self._pages = None
