"""Makes arrays of frames' bytes, and reads what is known of images."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Bytes, Kind
from .errors import FailedPreconditionError
from .v1.data_pb2 import FrameMetadata
from .v1.image_pb2 import Layout

_WORD_BYTES = 8


def _whole_words(count: int) -> int:
    return -(-count // _WORD_BYTES) * _WORD_BYTES


class Arrays:
    """For the frames of one endpoint."""

    def __init__(self, layout: Layout) -> None:
        self.dtype = np.dtype(layout.dtype or np.uint8)
        self.shape = tuple(layout.shape)
        self._packet_count, self._header_bytes = layout.packet_count, layout.header_bytes
        self._record = np.dtype([
            ("frame_number", "<u8"), ("header", [(name, "<u8") for name in layout.header_fields]),
            ("mask", "u1", (_whole_words(-(-layout.packet_count // 8)),)),
            ("raw_header", "u1", (_whole_words(layout.header_bytes),))])

    def of(self, data: Bytes, kind: Kind | None) -> NDArray[Any]:
        """The last axis of `data` is a frame's bytes. A page may have more after its array."""
        length = data.shape[-1]
        wanted = math.prod(self.shape) * self.dtype.itemsize if self.shape else length
        if wanted > length or wanted % self.dtype.itemsize or (wanted < length
                                                               and kind is not Kind.PAGE):
            raise FailedPreconditionError(
                f"a frame of {length} bytes is no array of {self.dtype} with the shape "
                f"{self.shape or '(n,)'}; check the endpoint's dtype and shape, or use `data`")
        rows = data[..., :wanted].view(self.dtype)
        return rows.reshape(data.shape[:-1] + self.shape) if self.shape else rows

    def records(self, raw: bytes | NDArray[np.void]) -> NDArray[Any]:
        if not self._packet_count:
            raise FailedPreconditionError("these frames are not images, or their layout is lost")
        return np.frombuffer(raw if isinstance(raw, bytes) else raw.tobytes(), self._record)

    def masks(self, records: NDArray[Any]) -> NDArray[np.bool_]:
        return np.unpackbits(records["mask"], axis=-1, count=self._packet_count,
                             bitorder="little").view(np.bool_)

    def raw_headers(self, records: NDArray[Any]) -> Bytes:
        headers: Bytes = records["raw_header"][:, :self._header_bytes]
        return headers


PLAIN = Arrays(Layout())


class Shaped:
    """What live and recorded frames have in common. Only an image has a mask and a header."""

    __slots__ = ()

    _arrays: Arrays
    # Empty unless it is an image.
    _record: bytes
    metadata: FrameMetadata | None

    def _array_bytes(self) -> tuple[Bytes, Kind | None]:
        raise NotImplementedError

    @property
    def array(self) -> NDArray[Any]:
        """`data`, with the endpoint's dtype and shape."""
        return self._arrays.of(*self._array_bytes())

    @property
    def frame_number(self) -> int | None:
        """The sender's, of an image or of a page with metadata."""
        if self._record:
            return int.from_bytes(self._record[:_WORD_BYTES], "little")
        return self.metadata.frame_number if self.metadata else None

    @property
    def packet_mask(self) -> NDArray[np.bool_] | None:
        """True for each packet that came."""
        if not self._record:
            return None
        return self._arrays.masks(self._arrays.records(self._record)).reshape(-1)

    @property
    def header(self) -> dict[str, int] | None:
        """The named fields of the packet that came first."""
        if not self._record:
            return None
        fields = self._arrays.records(self._record)["header"]
        return dict(zip(fields.dtype.names or (), fields[0].tolist()))

    @property
    def raw_header(self) -> bytes | None:
        if not self._record:
            return None
        return self._arrays.raw_headers(self._arrays.records(self._record)).tobytes()
