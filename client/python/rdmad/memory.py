"""The daemon's files, mapped into this process."""

import ctypes
import mmap
import os
import stat
import weakref

import numpy as np

from .v1.data_pb2 import Attachment
from .v1.region_pb2 import Region

_TRAILER_BYTES = 64

# The mmap module would hold a descriptor for each mapping, and arrays may keep many alive.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t] + [ctypes.c_int] * 3 + [ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_MAP_FAILED = ctypes.c_void_p(-1).value


def map_file(descriptor: int, size: int, writable: bool = False) -> memoryview:
    """The mapping is shared, and lasts as long as any view of it."""
    protection = mmap.PROT_READ | (mmap.PROT_WRITE if writable else 0)
    address = _libc.mmap(None, size, protection, mmap.MAP_SHARED, descriptor, 0)
    if address == _MAP_FAILED:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    owner = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(owner, _libc.munmap, address, size).atexit = False
    view = memoryview(owner).cast("B")
    return view if writable else view.toreadonly()


def _map_path(path: str, least_bytes: int, writable: bool = False) -> memoryview:
    """All of the file, since huge pages are mapped and unmapped only whole."""
    descriptor = os.open(path, (os.O_RDWR if writable else os.O_RDONLY) | os.O_NONBLOCK
                         | os.O_NOCTTY)
    try:
        info = os.fstat(descriptor)
        if not stat.S_ISREG(info.st_mode) or info.st_size < least_bytes:
            raise _foreign(path)
        return map_file(descriptor, info.st_size, writable)
    finally:
        os.close(descriptor)


def _foreign(path: str) -> OSError:
    return OSError(0, "it is not this endpoint's file", path)


def why_not_mapped(error: OSError) -> str:
    what = f"cannot map {error.filename or 'the memory'!r}: {error.strerror}"
    return (f"{what if error.strerror else error}; that takes the daemon's host and --shm-dir, and "
            "its user or group")


def map_region(region: Region, writable: bool) -> memoryview:
    return _map_path(region.path, region.size_bytes, writable)[:region.size_bytes]


class Slots:
    """Raises OSError unless the daemon is on this host, and shares its files with this user."""

    def __init__(self, attachment: Attachment) -> None:
        trailer_offset = attachment.trailer_offset_bytes
        marks_offset = trailer_offset + _TRAILER_BYTES
        page_count = attachment.region.page_count
        whole = _map_path(attachment.slots_path, marks_offset + 8 * page_count)
        self._trailer = whole[trailer_offset:marks_offset].cast("Q")
        if self._trailer[0] != attachment.endpoint_id:
            raise _foreign(attachment.slots_path)
        self.view = whole[:trailer_offset]
        self.page_marks = np.frombuffer(whole[marks_offset:], np.uint64, page_count)

    def oldest(self) -> int:
        """The frames below this may have been overwritten. Ask after reading them."""
        return self._trailer[1]
