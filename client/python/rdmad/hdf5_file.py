"""An open HDF5 file, which shows what has been written since anyone else opened it.

libhdf5 shares all handles of one file and driver in a process. A later handle sees the earlier
one's lengths, and refreshing a dataset that is open twice breaks both. So these files use a driver
that h5py by default does not, and each dataset is opened once.
"""

import ctypes
import importlib
import os
import struct
import weakref
from pathlib import Path
from typing import Any

from .errors import FailedPreconditionError

# libhdf5 doubles its pause for each, so its own 100 would wait for ever on a damaged file.
_READ_ATTEMPTS = 27
# From version 2 on: its version, whether a program is writing, and the file's size.
_SUPERBLOCK = struct.Struct("<8xB2xB16xQ")


def need(name: str, path: Path) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise FailedPreconditionError(
            f"{str(path)!r} needs {name}; pip install 'rdmad[hdf5]', or on Debian install "
            "python3-hdf5plugin and hdf5-filter-plugin-blosc-serial") from None


def _open(path: Path) -> Any:
    h5py = need("h5py", path)
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    # It logs nothing. No other driver but the default one has SWMR.
    access.set_fapl_log(b"", 0, 0)
    ctypes.CDLL(h5py.h5p.__file__).H5Pset_metadata_read_attempts(ctypes.c_int64(access.id),
                                                                 _READ_ATTEMPTS)
    return h5py.File(h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_SWMR_READ, access))


def _lock(path: Path) -> Any:
    """Threads share a file without knowing it. A second lock could deadlock with h5py's own."""
    return need("h5py", path)._objects.phil


class Hdf5File:
    _all: "weakref.WeakValueDictionary[tuple[int, int], Hdf5File]"
    _all = weakref.WeakValueDictionary()

    def __init__(self, path: Path) -> None:
        self.file, self._lock = _open(path), _lock(path)
        self._datasets: dict[str, Any] = {}
        self._users: weakref.WeakSet[object] = weakref.WeakSet()

    @classmethod
    def open(cls, path: Path, user: object) -> "Hdf5File":
        with open(path, "rb") as plain:
            version, is_marked_open, size = _SUPERBLOCK.unpack(
                plain.read(_SUPERBLOCK.size).ljust(_SUPERBLOCK.size))
            status = os.fstat(plain.fileno())
        # In SWMR mode libhdf5 does not look.
        if version >= 2 and not is_marked_open and status.st_size < size:
            raise OSError(f"it has {status.st_size} of {size} bytes")
        key = status.st_dev, status.st_ino
        with _lock(path):
            shared = cls._all.get(key)
            if shared is None or not shared.file:
                shared = cls._all[key] = cls(path)
            shared._users.add(user)
        return shared

    def leave(self, user: object) -> None:
        with self._lock:
            self._users.discard(user)
            if not self._users:
                self.file.close()

    def dataset(self, name: str) -> Any:
        """As it is now, or None."""
        with self._lock:
            if name in self._datasets:
                self._datasets[name].refresh()
            elif name in self.file["entry"]:
                self._datasets[name] = self.file["entry"][name]
            return self._datasets.get(name)
