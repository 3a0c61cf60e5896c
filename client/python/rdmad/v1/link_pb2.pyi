from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Link(_message.Message):
    __slots__ = ["connection_count", "error", "kind", "last_break", "peer_name", "state", "target"]
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    CM_DIAL: Link.Kind
    CM_LISTEN: Link.Kind
    CONNECTION_COUNT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    FAILED: Link.State
    KIND_FIELD_NUMBER: _ClassVar[int]
    KIND_UNSPECIFIED: Link.Kind
    LAST_BREAK_FIELD_NUMBER: _ClassVar[int]
    PEER: Link.Kind
    PEER_NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_UNSPECIFIED: Link.State
    TARGET_FIELD_NUMBER: _ClassVar[int]
    UP: Link.State
    WAITING: Link.State
    connection_count: int
    error: str
    kind: Link.Kind
    last_break: str
    peer_name: str
    state: Link.State
    target: str
    def __init__(self, kind: _Optional[_Union[Link.Kind, str]] = ..., state: _Optional[_Union[Link.State, str]] = ..., target: _Optional[str] = ..., peer_name: _Optional[str] = ..., connection_count: _Optional[int] = ..., last_break: _Optional[str] = ..., error: _Optional[str] = ...) -> None: ...
