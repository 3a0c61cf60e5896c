from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Reader(_message.Message):
    __slots__ = ["attached", "blocking", "client", "delivered_count", "filtered_count", "ignored_release_count", "kind", "missed_count", "name", "pending_count", "start_sequence"]
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    BLOCKING_FIELD_NUMBER: _ClassVar[int]
    CLIENT_FIELD_NUMBER: _ClassVar[int]
    DELIVERED_COUNT_FIELD_NUMBER: _ClassVar[int]
    FILTERED_COUNT_FIELD_NUMBER: _ClassVar[int]
    IGNORED_RELEASE_COUNT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    KIND_UNSPECIFIED: Reader.Kind
    LOSSLESS: Reader.Kind
    LOSSY: Reader.Kind
    MISSED_COUNT_FIELD_NUMBER: _ClassVar[int]
    NAMED: Reader.Kind
    NAME_FIELD_NUMBER: _ClassVar[int]
    PENDING_COUNT_FIELD_NUMBER: _ClassVar[int]
    START_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    attached: bool
    blocking: bool
    client: str
    delivered_count: int
    filtered_count: int
    ignored_release_count: int
    kind: Reader.Kind
    missed_count: int
    name: str
    pending_count: int
    start_sequence: int
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[Reader.Kind, str]] = ..., attached: bool = ..., client: _Optional[str] = ..., start_sequence: _Optional[int] = ..., delivered_count: _Optional[int] = ..., filtered_count: _Optional[int] = ..., missed_count: _Optional[int] = ..., pending_count: _Optional[int] = ..., ignored_release_count: _Optional[int] = ..., blocking: bool = ...) -> None: ...
