"""From what is natural to write in Python to what a message's constructor takes."""

import math
import numbers
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .errors import InvalidArgumentError

#: A value, or its name in either case.
Enum = int | str | None
#: Bytes, or text like "8KiB", "8KB" or "1.5 MiB".
Size = int | str

_LONGEST_PROFILE_BYTES = 64 << 10
_PREFIXES = "KMGT"
_UNITS = {"": 1, "B": 1,
          **{f"{prefix}B": 1000**power for power, prefix in enumerate(_PREFIXES, 1)},
          **{f"{prefix}IB": 1024**power for power, prefix in enumerate(_PREFIXES, 1)}}


def bytes_of(size: Size) -> int:
    """Reads text as rdmactl does."""
    if not isinstance(size, str):
        return size
    if match := re.fullmatch(r"(0X[0-9A-F]+|(?:0|[1-9][0-9]*)(\.[0-9]*)?)\s*([A-Z]*)",
                             size.strip().upper()):
        number, decimals, unit = match.groups()
        if unit and unit in _PREFIXES and unit + "B" in _UNITS:
            raise ValueError(
                f"{size!r} could be {number}{unit}iB, in units of {_UNITS[unit + 'IB']} bytes, or "
                f"{number}{unit}B, in units of {_UNITS[unit + 'B']}; write one of those")
        # A point without a unit may part the thousands, as in "9.000".
        if unit in _UNITS and not (decimals and _UNITS[unit] == 1):
            count = (Fraction(number) if decimals else Fraction(int(number, 0))) * _UNITS[unit]
            if count.denominator == 1:
                return int(count)
    raise ValueError(f"{size!r} is not a size; write a number, alone or with B, KiB, MiB, GiB, "
                     "TiB, KB, MB, GB or TB, that comes to a whole number of bytes")


def check_seconds(**durations: float | None) -> None:
    for name, seconds in durations.items():
        if not (seconds is None or (isinstance(seconds, numbers.Real) and not math.isnan(seconds))):
            raise InvalidArgumentError(f"{name} is {seconds!r}; give a number of seconds")


def enum_of(value: Enum) -> Any:
    return value.upper() if isinstance(value, str) else value


def many(texts: Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


def fields_of(message: Any, given: Any) -> Any:
    """`given` is of the class `message`, or a mapping of its fields, or None."""
    return _converted(message.DESCRIPTOR, given)


def _converted(descriptor: Any, given: Any) -> Any:
    if descriptor.full_name == "google.protobuf.Duration" and isinstance(given, int | float):
        seconds, nanos = divmod(round(given * 1e9), 10**9)
        return {"seconds": seconds, "nanos": nanos}
    if descriptor.full_name == "google.protobuf.Duration" and isinstance(given, str):
        raise ValueError(f"{given!r} is text; give a duration as a number of seconds")
    if isinstance(given, list | tuple):
        return [_converted(descriptor, each) for each in given]
    if not isinstance(given, Mapping):
        return given
    fields = dict(given)
    for field in descriptor.fields:
        if field.name in fields and field.enum_type:
            fields[field.name] = enum_of(fields[field.name])
        elif field.name in fields and field.message_type:
            fields[field.name] = _converted(field.message_type, fields[field.name])
        elif field.name in fields and field.name.endswith("_bytes"):
            fields[field.name] = bytes_of(fields[field.name])
    return fields


def cleared_in(given: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The paths at which it has false, 0 or nothing, which a message cannot tell from absence."""
    for name, value in given.items():
        if isinstance(value, Mapping):
            yield from cleared_in(value, f"{prefix}{name}.")
        elif isinstance(value, int | float | str | list | tuple) and not value:
            yield prefix + name


def dtype_of(dtype: DTypeLike) -> str:
    """The daemon explains what is wrong with a name."""
    if dtype is None or isinstance(dtype, str):
        return dtype or ""
    return np.dtype(dtype).str


def profile_of(profile: str | os.PathLike[str]) -> dict[str, Any]:
    """A name stays one, and a file is read."""
    name = os.fspath(profile)
    if isinstance(profile, str) and not {"/", "."} & set(name):
        return {"profile": name}
    with open(name, "rb") as file:
        # One more than the daemon takes, so that it says so.
        return {"profile": name.encode("ascii", "backslashreplace").decode(),
                "profile_text": file.read(_LONGEST_PROFILE_BYTES + 1) or b"\n"}
