from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Event(_message.Message):
    __slots__ = ["certainty", "kind", "lost_count", "reason", "repeat_count", "sequence", "text", "time"]
    class Certainty(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    BLOCKED: Event.Kind
    CERTAINTY_FIELD_NUMBER: _ClassVar[int]
    CERTAINTY_UNSPECIFIED: Event.Certainty
    CONNECTED: Event.Kind
    COUNTER_GAP: Event.Kind
    DAEMON_RESTARTED: Event.Kind
    DROPPED: Event.Kind
    ESTIMATED: Event.Certainty
    EXACT: Event.Certainty
    FAILED: Event.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    KIND_UNSPECIFIED: Event.Kind
    LOST_COUNT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REPEAT_COUNT_FIELD_NUMBER: _ClassVar[int]
    RESET: Event.Kind
    SENDER_RESTARTED: Event.Kind
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    UNCOUNTED: Event.Certainty
    certainty: Event.Certainty
    kind: Event.Kind
    lost_count: int
    reason: str
    repeat_count: int
    sequence: int
    text: str
    time: _timestamp_pb2.Timestamp
    def __init__(self, kind: _Optional[_Union[Event.Kind, str]] = ..., sequence: _Optional[int] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., lost_count: _Optional[int] = ..., certainty: _Optional[_Union[Event.Certainty, str]] = ..., repeat_count: _Optional[int] = ..., reason: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class Group(_message.Message):
    __slots__ = ["members", "repeated_count"]
    class Member(_message.Message):
        __slots__ = ["client", "delivered_count", "held_count", "name"]
        CLIENT_FIELD_NUMBER: _ClassVar[int]
        DELIVERED_COUNT_FIELD_NUMBER: _ClassVar[int]
        HELD_COUNT_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        client: str
        delivered_count: int
        held_count: int
        name: str
        def __init__(self, name: _Optional[str] = ..., client: _Optional[str] = ..., delivered_count: _Optional[int] = ..., held_count: _Optional[int] = ...) -> None: ...
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    REPEATED_COUNT_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[Group.Member]
    repeated_count: int
    def __init__(self, members: _Optional[_Iterable[_Union[Group.Member, _Mapping]]] = ..., repeated_count: _Optional[int] = ...) -> None: ...

class Reader(_message.Message):
    __slots__ = ["attached", "blocking", "client", "delivered_count", "filtered_count", "group", "ignored_release_count", "kind", "missed_count", "name", "pending_count", "start_sequence"]
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    BLOCKING_FIELD_NUMBER: _ClassVar[int]
    CLIENT_FIELD_NUMBER: _ClassVar[int]
    DELIVERED_COUNT_FIELD_NUMBER: _ClassVar[int]
    FILTERED_COUNT_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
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
    group: Group
    ignored_release_count: int
    kind: Reader.Kind
    missed_count: int
    name: str
    pending_count: int
    start_sequence: int
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[Reader.Kind, str]] = ..., attached: bool = ..., client: _Optional[str] = ..., start_sequence: _Optional[int] = ..., delivered_count: _Optional[int] = ..., filtered_count: _Optional[int] = ..., missed_count: _Optional[int] = ..., pending_count: _Optional[int] = ..., ignored_release_count: _Optional[int] = ..., blocking: bool = ..., group: _Optional[_Union[Group, _Mapping]] = ...) -> None: ...
