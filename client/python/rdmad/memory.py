"""Where a frame's bytes are: in the daemon's slots or region, or in a copy."""

import ctypes
import mmap
import os
import stat
import weakref
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .v1.data_pb2 import Attachment
from .v1.region_pb2 import Region

_TRAILER_BYTES = 64
_MREMAP_TO_ADDRESS = 3

# The mmap module would hold a descriptor for each mapping, and arrays may keep many alive.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t] + [ctypes.c_int] * 3 + [ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.mremap.restype = ctypes.c_void_p
_libc.mremap.argtypes = [ctypes.c_void_p] + [ctypes.c_size_t] * 2 + [ctypes.c_int, ctypes.c_void_p]
_MAP_FAILED = ctypes.c_void_p(-1).value


def _checked(address: int) -> int:
    if address == _MAP_FAILED:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return address


def map_file(descriptor: int, size: int, protection: int, flags: int) -> memoryview:
    """The mapping lasts as long as any view of it."""
    address = _checked(_libc.mmap(None, size, protection, flags, descriptor, 0))
    owner = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(owner, _libc.munmap, address, size).atexit = False
    return memoryview(owner).cast("B")


def _open(path: str, least_bytes: int, access: int = os.O_RDONLY) -> int:
    descriptor = os.open(path, access | os.O_NONBLOCK | os.O_NOCTTY)
    info = os.fstat(descriptor)
    if stat.S_ISREG(info.st_mode) and info.st_size >= least_bytes:
        return descriptor
    os.close(descriptor)
    raise _foreign(path)


def _foreign(path: str) -> OSError:
    return OSError(0, "it is not this endpoint's file", path)


def why_not_mapped(error: OSError) -> str:
    return (f"cannot map {error.filename or 'the memory'!r}: {error.strerror}; that takes the "
            "daemon's host and --shm-dir, and its user or group")


def _map_shared(descriptor: int, writable: bool = False) -> memoryview:
    """All of the file, since huge pages are mapped and unmapped only whole."""
    view = map_file(descriptor, os.fstat(descriptor).st_size,
                    mmap.PROT_READ | (mmap.PROT_WRITE if writable else 0), mmap.MAP_SHARED)
    return view if writable else view.toreadonly()


def map_region(region: Region, writable: bool) -> memoryview:
    descriptor = _open(region.path, region.size_bytes, os.O_RDWR if writable else os.O_RDONLY)
    try:
        return _map_shared(descriptor, writable)[:region.size_bytes]
    finally:
        os.close(descriptor)


class Memory:
    """Bytes of this process's own."""

    def __init__(self, content: bytes | memoryview) -> None:
        self.view = memoryview(content).toreadonly()

    def oldest(self) -> int:
        """The frames below this may have been overwritten."""
        return 0

    def freeze(self, spans: Iterable[tuple[int, int]]) -> None:
        """Makes these (offset, length) stay as they are."""

    def reused(self, offsets: NDArray[np.uint64],
               sequences: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Whether the page of each has been written again."""
        return np.zeros(len(offsets), np.bool_)


class Pages(Memory):
    """The region. Holding a frame does not keep the peer from writing its page."""

    def __init__(self, region: Region, marks: memoryview) -> None:
        super().__init__(map_region(region, writable=False))
        self._page_bytes = np.uint64(region.page_bytes)
        self._marks = np.frombuffer(marks, np.uint64, region.page_count)

    def reused(self, offsets: NDArray[np.uint64],
               sequences: NDArray[np.uint64]) -> NDArray[np.bool_]:
        reused: NDArray[np.bool_] = self._marks[offsets // self._page_bytes] != sequences + 1
        return reused


class Slots(Memory):
    """One mapping of the slots. Freezing takes whole pages, so new frames then need a new one."""

    def __init__(self, whole: memoryview, trailer_offset: int) -> None:
        super().__init__(whole[:trailer_offset])
        self._whole = np.frombuffer(whole, np.uint8)
        self._trailer = whole[trailer_offset:trailer_offset + _TRAILER_BYTES].cast("Q")

    def endpoint_id(self) -> int:
        return self._trailer[0]

    def oldest(self) -> int:
        return self._trailer[1]


class _PrivateSlots(Slots):
    """Linux shows the daemon's writes in a private page until this process writes to it."""

    def __init__(self, descriptor: int, trailer_offset: int) -> None:
        super().__init__(map_file(descriptor, trailer_offset + _TRAILER_BYTES,
                                  mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE),
                         trailer_offset)

    def freeze(self, spans: Iterable[tuple[int, int]]) -> None:
        for offset, length in spans:
            first_bytes = self._whole[offset - offset % mmap.PAGESIZE:offset + length:mmap.PAGESIZE]
            first_bytes[:] = first_bytes.copy()


class _HugeSlots(Slots):
    """A private copy of a huge page would need another, so an ordinary one is moved over it."""

    def __init__(self, descriptor: int, trailer_offset: int, page_bytes: int) -> None:
        super().__init__(_map_shared(descriptor), trailer_offset)
        self._used_bytes = trailer_offset + _TRAILER_BYTES
        self._page_bytes = page_bytes
        self._frozen: set[int] = set()

    def freeze(self, spans: Iterable[tuple[int, int]]) -> None:
        size = self._page_bytes
        starts = {start for offset, length in spans
                  for start in range(offset - offset % size, offset + length, size)}
        for start in starts - self._frozen:
            page = self._whole.ctypes.data + start
            copy = _checked(_libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE,
                                       mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0))
            ctypes.memmove(copy, page, min(size, self._used_bytes - start))
            _checked(_libc.mremap(copy, size, size, _MREMAP_TO_ADDRESS, page))
            self._frozen.add(start)


class SlotsFile:
    """Raises OSError unless the daemon is on this host, and shares its files with this user."""

    def __init__(self, attachment: Attachment) -> None:
        self._trailer_offset = attachment.trailer_offset_bytes
        marks_offset = self._trailer_offset + _TRAILER_BYTES
        self._descriptor = _open(attachment.slots_path,
                                 marks_offset + 8 * attachment.region.page_count)
        self.close = weakref.finalize(self, os.close, self._descriptor)
        self.close.atexit = False
        if self.map_again().endpoint_id() != attachment.endpoint_id:
            raise _foreign(attachment.slots_path)
        self.pages = None
        if attachment.HasField("region"):
            self.pages = Pages(attachment.region, _map_shared(self._descriptor)[marks_offset:])

    def map_again(self) -> Slots:
        self.mapping: Slots
        page_bytes = os.fstatvfs(self._descriptor).f_bsize
        if page_bytes >= 2 << 20:
            self.mapping = _HugeSlots(self._descriptor, self._trailer_offset, page_bytes)
        else:
            self.mapping = _PrivateSlots(self._descriptor, self._trailer_offset)
        return self.mapping
