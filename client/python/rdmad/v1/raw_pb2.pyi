from rdmad.v1 import data_pb2 as _data_pb2
from rdmad.v1 import reader_pb2 as _reader_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RawSubscribeResponse(_message.Message):
    __slots__ = ["attachment", "channels", "end_sequence", "events", "has_immediates", "image_records", "immediates", "integrities", "kind", "last", "lengths_bytes", "metadata", "missed_count", "offsets_bytes", "overwritten", "payloads", "receive_times_ns", "repeated", "sequences", "source_addresses", "source_ports"]
    ATTACHMENT_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    END_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    HAS_IMMEDIATES_FIELD_NUMBER: _ClassVar[int]
    IMAGE_RECORDS_FIELD_NUMBER: _ClassVar[int]
    IMMEDIATES_FIELD_NUMBER: _ClassVar[int]
    INTEGRITIES_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_BYTES_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    MISSED_COUNT_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_BYTES_FIELD_NUMBER: _ClassVar[int]
    OVERWRITTEN_FIELD_NUMBER: _ClassVar[int]
    PAYLOADS_FIELD_NUMBER: _ClassVar[int]
    RECEIVE_TIMES_NS_FIELD_NUMBER: _ClassVar[int]
    REPEATED_FIELD_NUMBER: _ClassVar[int]
    SEQUENCES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_PORTS_FIELD_NUMBER: _ClassVar[int]
    attachment: _data_pb2.Attachment
    channels: bytes
    end_sequence: int
    events: _containers.RepeatedCompositeFieldContainer[_reader_pb2.Event]
    has_immediates: bytes
    image_records: bytes
    immediates: bytes
    integrities: bytes
    kind: _data_pb2.Frame.Kind
    last: bool
    lengths_bytes: bytes
    metadata: _containers.RepeatedCompositeFieldContainer[_data_pb2.FrameMetadata]
    missed_count: int
    offsets_bytes: bytes
    overwritten: bytes
    payloads: bytes
    receive_times_ns: bytes
    repeated: bool
    sequences: bytes
    source_addresses: bytes
    source_ports: bytes
    def __init__(self, attachment: _Optional[_Union[_data_pb2.Attachment, _Mapping]] = ..., sequences: _Optional[bytes] = ..., offsets_bytes: _Optional[bytes] = ..., lengths_bytes: _Optional[bytes] = ..., immediates: _Optional[bytes] = ..., has_immediates: _Optional[bytes] = ..., channels: _Optional[bytes] = ..., receive_times_ns: _Optional[bytes] = ..., integrities: _Optional[bytes] = ..., payloads: _Optional[bytes] = ..., missed_count: _Optional[int] = ..., end_sequence: _Optional[int] = ..., last: bool = ..., kind: _Optional[_Union[_data_pb2.Frame.Kind, str]] = ..., overwritten: _Optional[bytes] = ..., metadata: _Optional[_Iterable[_Union[_data_pb2.FrameMetadata, _Mapping]]] = ..., source_addresses: _Optional[bytes] = ..., source_ports: _Optional[bytes] = ..., events: _Optional[_Iterable[_Union[_reader_pb2.Event, _Mapping]]] = ..., image_records: _Optional[bytes] = ..., repeated: bool = ...) -> None: ...
