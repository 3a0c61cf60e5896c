from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Diagnosis(_message.Message):
    __slots__ = ["cause", "findings", "last_frame_time", "last_packet_time", "nic_counters", "summary"]
    class NicCountersEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    LAST_FRAME_TIME_FIELD_NUMBER: _ClassVar[int]
    LAST_PACKET_TIME_FIELD_NUMBER: _ClassVar[int]
    NIC_COUNTERS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    cause: str
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    last_frame_time: _timestamp_pb2.Timestamp
    last_packet_time: _timestamp_pb2.Timestamp
    nic_counters: _containers.ScalarMap[str, int]
    summary: str
    def __init__(self, summary: _Optional[str] = ..., cause: _Optional[str] = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., last_packet_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_frame_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., nic_counters: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ["check", "docker", "severity", "shell", "systemd", "text"]
    class Severity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    CHECK_FIELD_NUMBER: _ClassVar[int]
    DOCKER_FIELD_NUMBER: _ClassVar[int]
    OK: Finding.Severity
    PROBLEM: Finding.Severity
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_UNSPECIFIED: Finding.Severity
    SHELL_FIELD_NUMBER: _ClassVar[int]
    SYSTEMD_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN: Finding.Severity
    WARNING: Finding.Severity
    check: str
    docker: str
    severity: Finding.Severity
    shell: str
    systemd: str
    text: str
    def __init__(self, check: _Optional[str] = ..., severity: _Optional[_Union[Finding.Severity, str]] = ..., text: _Optional[str] = ..., shell: _Optional[str] = ..., systemd: _Optional[str] = ..., docker: _Optional[str] = ...) -> None: ...
