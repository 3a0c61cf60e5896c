from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from rdmad.v1 import image_pb2 as _image_pb2
from rdmad.v1 import reader_pb2 as _reader_pb2
from rdmad.v1 import region_pb2 as _region_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Attachment(_message.Message):
    __slots__ = ["end_sequence", "endpoint_id", "first_sequence", "gives_way", "is_kept", "layout", "member", "page_crc_mask", "pages_are_held", "reader", "reader_is_new", "region", "ring_ticket", "slot_count", "slots_path", "start_is_gone", "trailer_offset_bytes"]
    ENDPOINT_ID_FIELD_NUMBER: _ClassVar[int]
    END_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    FIRST_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    GIVES_WAY_FIELD_NUMBER: _ClassVar[int]
    IS_KEPT_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    PAGES_ARE_HELD_FIELD_NUMBER: _ClassVar[int]
    PAGE_CRC_MASK_FIELD_NUMBER: _ClassVar[int]
    READER_FIELD_NUMBER: _ClassVar[int]
    READER_IS_NEW_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    RING_TICKET_FIELD_NUMBER: _ClassVar[int]
    SLOTS_PATH_FIELD_NUMBER: _ClassVar[int]
    SLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    START_IS_GONE_FIELD_NUMBER: _ClassVar[int]
    TRAILER_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    end_sequence: int
    endpoint_id: int
    first_sequence: int
    gives_way: bool
    is_kept: bool
    layout: _image_pb2.Layout
    member: str
    page_crc_mask: int
    pages_are_held: bool
    reader: str
    reader_is_new: bool
    region: _region_pb2.Region
    ring_ticket: str
    slot_count: int
    slots_path: str
    start_is_gone: bool
    trailer_offset_bytes: int
    def __init__(self, reader: _Optional[str] = ..., reader_is_new: bool = ..., endpoint_id: _Optional[int] = ..., first_sequence: _Optional[int] = ..., slot_count: _Optional[int] = ..., slots_path: _Optional[str] = ..., trailer_offset_bytes: _Optional[int] = ..., region: _Optional[_Union[_region_pb2.Region, _Mapping]] = ..., page_crc_mask: _Optional[int] = ..., pages_are_held: bool = ..., ring_ticket: _Optional[str] = ..., gives_way: bool = ..., is_kept: bool = ..., layout: _Optional[_Union[_image_pb2.Layout, _Mapping]] = ..., end_sequence: _Optional[int] = ..., start_is_gone: bool = ..., member: _Optional[str] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ["channel", "image", "immediate", "integrity", "kind", "length_bytes", "lost_before", "metadata", "offset_bytes", "overwritten", "payload", "payload_offset_bytes", "receive_time", "sequence", "source"]
    class Integrity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    DAMAGED: Frame.Integrity
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    IMMEDIATE_FIELD_NUMBER: _ClassVar[int]
    INTEGRITY_FIELD_NUMBER: _ClassVar[int]
    INTEGRITY_UNSPECIFIED: Frame.Integrity
    KIND_FIELD_NUMBER: _ClassVar[int]
    KIND_UNSPECIFIED: Frame.Kind
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOST_BEFORE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE: Frame.Kind
    METADATA_FIELD_NUMBER: _ClassVar[int]
    NOTICE: Frame.Kind
    OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    OVERWRITTEN_FIELD_NUMBER: _ClassVar[int]
    PAGE: Frame.Kind
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    RECEIVE_TIME_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN: Frame.Integrity
    VERIFIED: Frame.Integrity
    channel: int
    image: _image_pb2.ImageInfo
    immediate: int
    integrity: Frame.Integrity
    kind: Frame.Kind
    length_bytes: int
    lost_before: int
    metadata: FrameMetadata
    offset_bytes: int
    overwritten: bool
    payload: bytes
    payload_offset_bytes: int
    receive_time: _timestamp_pb2.Timestamp
    sequence: int
    source: str
    def __init__(self, sequence: _Optional[int] = ..., immediate: _Optional[int] = ..., channel: _Optional[int] = ..., length_bytes: _Optional[int] = ..., offset_bytes: _Optional[int] = ..., receive_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., integrity: _Optional[_Union[Frame.Integrity, str]] = ..., payload: _Optional[bytes] = ..., payload_offset_bytes: _Optional[int] = ..., kind: _Optional[_Union[Frame.Kind, str]] = ..., overwritten: bool = ..., metadata: _Optional[_Union[FrameMetadata, _Mapping]] = ..., source: _Optional[str] = ..., lost_before: _Optional[int] = ..., image: _Optional[_Union[_image_pb2.ImageInfo, _Mapping]] = ...) -> None: ...

class FrameBatch(_message.Message):
    __slots__ = ["events", "frames", "missed_count"]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    MISSED_COUNT_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_reader_pb2.Event]
    frames: _containers.RepeatedCompositeFieldContainer[Frame]
    missed_count: int
    def __init__(self, frames: _Optional[_Iterable[_Union[Frame, _Mapping]]] = ..., missed_count: _Optional[int] = ..., events: _Optional[_Iterable[_Union[_reader_pb2.Event, _Mapping]]] = ...) -> None: ...

class FrameMetadata(_message.Message):
    __slots__ = ["crc", "flags", "frame_number", "nanoseconds", "psn", "seconds", "written_bytes"]
    CRC_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    FRAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    NANOSECONDS_FIELD_NUMBER: _ClassVar[int]
    PSN_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_BYTES_FIELD_NUMBER: _ClassVar[int]
    crc: int
    flags: int
    frame_number: int
    nanoseconds: int
    psn: int
    seconds: int
    written_bytes: int
    def __init__(self, flags: _Optional[int] = ..., psn: _Optional[int] = ..., crc: _Optional[int] = ..., seconds: _Optional[int] = ..., nanoseconds: _Optional[int] = ..., written_bytes: _Optional[int] = ..., frame_number: _Optional[int] = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ["length_bytes", "offset_bytes"]
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    length_bytes: int
    offset_bytes: int
    def __init__(self, offset_bytes: _Optional[int] = ..., length_bytes: _Optional[int] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ["generation", "length_bytes", "local_offset_bytes", "name", "remote_offset_bytes"]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOCAL_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REMOTE_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    generation: int
    length_bytes: int
    local_offset_bytes: int
    name: str
    remote_offset_bytes: int
    def __init__(self, name: _Optional[str] = ..., remote_offset_bytes: _Optional[int] = ..., length_bytes: _Optional[int] = ..., local_offset_bytes: _Optional[int] = ..., generation: _Optional[int] = ...) -> None: ...

class ReadResponse(_message.Message):
    __slots__ = ["length_bytes", "payload"]
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    length_bytes: int
    payload: bytes
    def __init__(self, length_bytes: _Optional[int] = ..., payload: _Optional[bytes] = ...) -> None: ...

class SendRequest(_message.Message):
    __slots__ = ["generation", "immediate", "length_bytes", "local_offset_bytes", "name", "payload", "ranges"]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    IMMEDIATE_FIELD_NUMBER: _ClassVar[int]
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOCAL_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    generation: int
    immediate: int
    length_bytes: int
    local_offset_bytes: int
    name: str
    payload: bytes
    ranges: _containers.RepeatedCompositeFieldContainer[Range]
    def __init__(self, name: _Optional[str] = ..., payload: _Optional[bytes] = ..., immediate: _Optional[int] = ..., generation: _Optional[int] = ..., local_offset_bytes: _Optional[int] = ..., length_bytes: _Optional[int] = ..., ranges: _Optional[_Iterable[_Union[Range, _Mapping]]] = ...) -> None: ...

class SendResponse(_message.Message):
    __slots__ = ["length_bytes"]
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    length_bytes: int
    def __init__(self, length_bytes: _Optional[int] = ...) -> None: ...

class SendStreamRequest(_message.Message):
    __slots__ = ["generation", "messages", "name"]
    class Message(_message.Message):
        __slots__ = ["immediate", "payload", "ranges"]
        IMMEDIATE_FIELD_NUMBER: _ClassVar[int]
        PAYLOAD_FIELD_NUMBER: _ClassVar[int]
        RANGES_FIELD_NUMBER: _ClassVar[int]
        immediate: int
        payload: bytes
        ranges: _containers.RepeatedCompositeFieldContainer[Range]
        def __init__(self, payload: _Optional[bytes] = ..., immediate: _Optional[int] = ..., ranges: _Optional[_Iterable[_Union[Range, _Mapping]]] = ...) -> None: ...
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    generation: int
    messages: _containers.RepeatedCompositeFieldContainer[SendStreamRequest.Message]
    name: str
    def __init__(self, name: _Optional[str] = ..., generation: _Optional[int] = ..., messages: _Optional[_Iterable[_Union[SendStreamRequest.Message, _Mapping]]] = ...) -> None: ...

class SendStreamResponse(_message.Message):
    __slots__ = ["acknowledged_count", "last", "unknown_count"]
    ACKNOWLEDGED_COUNT_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_COUNT_FIELD_NUMBER: _ClassVar[int]
    acknowledged_count: int
    last: bool
    unknown_count: int
    def __init__(self, acknowledged_count: _Optional[int] = ..., unknown_count: _Optional[int] = ..., last: bool = ...) -> None: ...

class SniffRequest(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class SniffResponse(_message.Message):
    __slots__ = ["missed_count", "packets"]
    class Packet(_message.Message):
        __slots__ = ["destination", "outgoing", "payload", "source", "time"]
        DESTINATION_FIELD_NUMBER: _ClassVar[int]
        OUTGOING_FIELD_NUMBER: _ClassVar[int]
        PAYLOAD_FIELD_NUMBER: _ClassVar[int]
        SOURCE_FIELD_NUMBER: _ClassVar[int]
        TIME_FIELD_NUMBER: _ClassVar[int]
        destination: str
        outgoing: bool
        payload: bytes
        source: str
        time: _timestamp_pb2.Timestamp
        def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., source: _Optional[str] = ..., destination: _Optional[str] = ..., outgoing: bool = ..., payload: _Optional[bytes] = ...) -> None: ...
    MISSED_COUNT_FIELD_NUMBER: _ClassVar[int]
    PACKETS_FIELD_NUMBER: _ClassVar[int]
    missed_count: int
    packets: _containers.RepeatedCompositeFieldContainer[SniffResponse.Packet]
    def __init__(self, packets: _Optional[_Iterable[_Union[SniffResponse.Packet, _Mapping]]] = ..., missed_count: _Optional[int] = ...) -> None: ...

class SubscribeRequest(_message.Message):
    __slots__ = ["alive", "channels", "create_reader", "deal", "gather_time", "generation", "gives_way", "group", "hold_timeout", "include_payload", "leave", "lossless", "most_held_count", "name", "overwritten_count", "reader", "release_before", "release_count", "resume", "ring", "start"]
    class Resume(_message.Message):
        __slots__ = ["endpoint_id", "next_sequence", "release_before", "told_lost_count", "told_time_ns"]
        ENDPOINT_ID_FIELD_NUMBER: _ClassVar[int]
        NEXT_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
        RELEASE_BEFORE_FIELD_NUMBER: _ClassVar[int]
        TOLD_LOST_COUNT_FIELD_NUMBER: _ClassVar[int]
        TOLD_TIME_NS_FIELD_NUMBER: _ClassVar[int]
        endpoint_id: int
        next_sequence: int
        release_before: int
        told_lost_count: int
        told_time_ns: int
        def __init__(self, endpoint_id: _Optional[int] = ..., release_before: _Optional[int] = ..., next_sequence: _Optional[int] = ..., told_time_ns: _Optional[int] = ..., told_lost_count: _Optional[int] = ...) -> None: ...
    class Start(_message.Message):
        __slots__ = ["last_bytes", "last_count", "last_time", "oldest", "sequence", "time"]
        LAST_BYTES_FIELD_NUMBER: _ClassVar[int]
        LAST_COUNT_FIELD_NUMBER: _ClassVar[int]
        LAST_TIME_FIELD_NUMBER: _ClassVar[int]
        OLDEST_FIELD_NUMBER: _ClassVar[int]
        SEQUENCE_FIELD_NUMBER: _ClassVar[int]
        TIME_FIELD_NUMBER: _ClassVar[int]
        last_bytes: int
        last_count: int
        last_time: _duration_pb2.Duration
        oldest: bool
        sequence: int
        time: _timestamp_pb2.Timestamp
        def __init__(self, oldest: bool = ..., sequence: _Optional[int] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_time: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., last_bytes: _Optional[int] = ..., last_count: _Optional[int] = ...) -> None: ...
    ALIVE_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    CREATE_READER_FIELD_NUMBER: _ClassVar[int]
    DEAL_FIELD_NUMBER: _ClassVar[int]
    GATHER_TIME_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    GIVES_WAY_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    HOLD_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    LEAVE_FIELD_NUMBER: _ClassVar[int]
    LOSSLESS_FIELD_NUMBER: _ClassVar[int]
    MOST_HELD_COUNT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OVERWRITTEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    READER_FIELD_NUMBER: _ClassVar[int]
    RELEASE_BEFORE_FIELD_NUMBER: _ClassVar[int]
    RELEASE_COUNT_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    RING_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    alive: bool
    channels: _containers.RepeatedScalarFieldContainer[int]
    create_reader: bool
    deal: bool
    gather_time: _duration_pb2.Duration
    generation: int
    gives_way: bool
    group: str
    hold_timeout: _duration_pb2.Duration
    include_payload: bool
    leave: bool
    lossless: bool
    most_held_count: int
    name: str
    overwritten_count: int
    reader: str
    release_before: int
    release_count: int
    resume: SubscribeRequest.Resume
    ring: bool
    start: SubscribeRequest.Start
    def __init__(self, name: _Optional[str] = ..., lossless: bool = ..., reader: _Optional[str] = ..., channels: _Optional[_Iterable[int]] = ..., include_payload: bool = ..., generation: _Optional[int] = ..., gather_time: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., ring: bool = ..., gives_way: bool = ..., create_reader: bool = ..., resume: _Optional[_Union[SubscribeRequest.Resume, _Mapping]] = ..., start: _Optional[_Union[SubscribeRequest.Start, _Mapping]] = ..., group: _Optional[str] = ..., most_held_count: _Optional[int] = ..., hold_timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., release_before: _Optional[int] = ..., overwritten_count: _Optional[int] = ..., release_count: _Optional[int] = ..., leave: bool = ..., alive: bool = ..., deal: bool = ...) -> None: ...

class SubscribeResponse(_message.Message):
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
    attachment: Attachment
    channels: _containers.RepeatedScalarFieldContainer[int]
    end_sequence: int
    events: _containers.RepeatedCompositeFieldContainer[_reader_pb2.Event]
    has_immediates: _containers.RepeatedScalarFieldContainer[bool]
    image_records: bytes
    immediates: _containers.RepeatedScalarFieldContainer[int]
    integrities: _containers.RepeatedScalarFieldContainer[Frame.Integrity]
    kind: Frame.Kind
    last: bool
    lengths_bytes: _containers.RepeatedScalarFieldContainer[int]
    metadata: _containers.RepeatedCompositeFieldContainer[FrameMetadata]
    missed_count: int
    offsets_bytes: _containers.RepeatedScalarFieldContainer[int]
    overwritten: _containers.RepeatedScalarFieldContainer[bool]
    payloads: bytes
    receive_times_ns: _containers.RepeatedScalarFieldContainer[int]
    repeated: bool
    sequences: _containers.RepeatedScalarFieldContainer[int]
    source_addresses: bytes
    source_ports: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, attachment: _Optional[_Union[Attachment, _Mapping]] = ..., sequences: _Optional[_Iterable[int]] = ..., offsets_bytes: _Optional[_Iterable[int]] = ..., lengths_bytes: _Optional[_Iterable[int]] = ..., immediates: _Optional[_Iterable[int]] = ..., has_immediates: _Optional[_Iterable[bool]] = ..., channels: _Optional[_Iterable[int]] = ..., receive_times_ns: _Optional[_Iterable[int]] = ..., integrities: _Optional[_Iterable[_Union[Frame.Integrity, str]]] = ..., payloads: _Optional[bytes] = ..., missed_count: _Optional[int] = ..., end_sequence: _Optional[int] = ..., last: bool = ..., kind: _Optional[_Union[Frame.Kind, str]] = ..., overwritten: _Optional[_Iterable[bool]] = ..., metadata: _Optional[_Iterable[_Union[FrameMetadata, _Mapping]]] = ..., source_addresses: _Optional[bytes] = ..., source_ports: _Optional[_Iterable[int]] = ..., events: _Optional[_Iterable[_Union[_reader_pb2.Event, _Mapping]]] = ..., image_records: _Optional[bytes] = ..., repeated: bool = ...) -> None: ...

class WatchFramesRequest(_message.Message):
    __slots__ = ["channels", "generation", "include_payload", "name"]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    channels: _containers.RepeatedScalarFieldContainer[int]
    generation: int
    include_payload: bool
    name: str
    def __init__(self, name: _Optional[str] = ..., include_payload: bool = ..., channels: _Optional[_Iterable[int]] = ..., generation: _Optional[int] = ...) -> None: ...

class WriteRequest(_message.Message):
    __slots__ = ["generation", "immediate", "length_bytes", "local_offset_bytes", "name", "payload", "remote_offset_bytes"]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    IMMEDIATE_FIELD_NUMBER: _ClassVar[int]
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOCAL_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    REMOTE_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    generation: int
    immediate: int
    length_bytes: int
    local_offset_bytes: int
    name: str
    payload: bytes
    remote_offset_bytes: int
    def __init__(self, name: _Optional[str] = ..., payload: _Optional[bytes] = ..., immediate: _Optional[int] = ..., generation: _Optional[int] = ..., local_offset_bytes: _Optional[int] = ..., length_bytes: _Optional[int] = ..., remote_offset_bytes: _Optional[int] = ...) -> None: ...

class WriteResponse(_message.Message):
    __slots__ = ["length_bytes"]
    LENGTH_BYTES_FIELD_NUMBER: _ClassVar[int]
    length_bytes: int
    def __init__(self, length_bytes: _Optional[int] = ...) -> None: ...
