"""From what is natural to write in Python to what a message's constructor takes."""

from collections.abc import Iterable, Mapping
from typing import Any

#: A value, or its name in either case.
Enum = int | str | None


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
    if not isinstance(given, Mapping):
        return given
    fields = dict(given)
    for field in descriptor.fields:
        if field.name in fields and field.enum_type:
            fields[field.name] = enum_of(fields[field.name])
        elif field.name in fields and field.message_type:
            fields[field.name] = _converted(field.message_type, fields[field.name])
    return fields
