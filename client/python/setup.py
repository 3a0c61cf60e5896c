"""Builds the ring's reader into the package. Without a compiler the package does without it."""

import pathlib

from setuptools import Extension, setup

TOP = pathlib.Path(__file__).absolute().parents[2]
SOURCES = [str(path) for path in sorted(TOP.glob("ring/*.cc")) if not path.stem.endswith("_test")]

# ctypes loads it, so it suits any Python.
RING = Extension("rdmad._ring", SOURCES, include_dirs=[str(TOP)], optional=True,
                 extra_compile_args=["-std=c++20", "-O2", "-g0", "-fvisibility=hidden"],
                 py_limited_api=True)

setup(ext_modules=[RING] if SOURCES else [],
      options={"bdist_wheel": {"py_limited_api": "cp310"}})
