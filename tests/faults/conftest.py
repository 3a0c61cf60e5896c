import mmap
import os
import struct

import pytest


class Plan:
    """The other side of failing_calls.cc."""

    program = os.path.abspath("tests/faults/rdmad")

    def __init__(self, path):
        path.write_bytes(bytes(64))
        with open(path, "r+b") as file:
            self._shared = mmap.mmap(file.fileno(), 0)
        self.launcher = ["env", f"RDMAD_FAULT_FILE={path}"]

    def fail_call(self, number):
        self._shared[:] = struct.pack("=q56x", number)

    def stop(self):
        """Returns the name of the call that has failed, or nothing if there were too few."""
        self._shared[:8] = bytes(8)
        return self._shared[8:].rstrip(b"\0").decode()


@pytest.fixture
def plan(short_dir):
    return Plan(short_dir / "plan")
