from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Options(_message.Message):
    __slots__ = ["ack_timeout", "channel_bits", "check_frame_crc", "counter_bits", "counter_byte_order", "counter_bytes", "counter_modulus", "counter_offset_bytes", "device", "device_clock", "frame_bytes", "frame_rate", "gather_ranges", "gid_index", "history_bytes", "history_time", "hop_limit", "huge_page_bytes", "huge_pages", "icrc", "inline_bytes", "metadata", "mtu_bytes", "numa_node", "on_demand_paging", "packet_bytes", "page_bits", "partition_key", "port", "psn", "qpn", "receive_depth", "retry_count", "rkey", "rnr_retry_count", "rnr_timer", "segmentation_offload", "send_depth", "service_level", "skip_frame_crc", "traffic_class", "udp_port", "worker"]
    class ByteOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class HugePages(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Icrc(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Metadata(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ACK_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    BIG: Options.ByteOrder
    BYTE_ORDER_UNSPECIFIED: Options.ByteOrder
    CHANNEL_BITS_FIELD_NUMBER: _ClassVar[int]
    CHECK: Options.Icrc
    CHECK_FRAME_CRC_FIELD_NUMBER: _ClassVar[int]
    COUNT: Options.Icrc
    COUNTER_BITS_FIELD_NUMBER: _ClassVar[int]
    COUNTER_BYTES_FIELD_NUMBER: _ClassVar[int]
    COUNTER_BYTE_ORDER_FIELD_NUMBER: _ClassVar[int]
    COUNTER_MODULUS_FIELD_NUMBER: _ClassVar[int]
    COUNTER_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    DESCRIBED: Options.Metadata
    DEVICE_CLOCK_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    FRAME_BYTES_FIELD_NUMBER: _ClassVar[int]
    FRAME_RATE_FIELD_NUMBER: _ClassVar[int]
    GATHER_RANGES_FIELD_NUMBER: _ClassVar[int]
    GID_INDEX_FIELD_NUMBER: _ClassVar[int]
    HISTORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    HISTORY_TIME_FIELD_NUMBER: _ClassVar[int]
    HOLOSCAN: Options.Metadata
    HOP_LIMIT_FIELD_NUMBER: _ClassVar[int]
    HUGE_PAGES_FIELD_NUMBER: _ClassVar[int]
    HUGE_PAGES_UNSPECIFIED: Options.HugePages
    HUGE_PAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ICRC_FIELD_NUMBER: _ClassVar[int]
    ICRC_UNSPECIFIED: Options.Icrc
    IGNORE: Options.Icrc
    INLINE_BYTES_FIELD_NUMBER: _ClassVar[int]
    LITTLE: Options.ByteOrder
    METADATA_FIELD_NUMBER: _ClassVar[int]
    METADATA_UNSPECIFIED: Options.Metadata
    MTU_BYTES_FIELD_NUMBER: _ClassVar[int]
    NONE: Options.Metadata
    NUMA_NODE_FIELD_NUMBER: _ClassVar[int]
    OFF: Options.HugePages
    ON_DEMAND_PAGING_FIELD_NUMBER: _ClassVar[int]
    PACKET_BYTES_FIELD_NUMBER: _ClassVar[int]
    PAGE_BITS_FIELD_NUMBER: _ClassVar[int]
    PARTITION_KEY_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    PREFERRED: Options.HugePages
    PSN_FIELD_NUMBER: _ClassVar[int]
    QPN_FIELD_NUMBER: _ClassVar[int]
    RECEIVE_DEPTH_FIELD_NUMBER: _ClassVar[int]
    REQUIRED: Options.HugePages
    RETRY_COUNT_FIELD_NUMBER: _ClassVar[int]
    RKEY_FIELD_NUMBER: _ClassVar[int]
    RNR_RETRY_COUNT_FIELD_NUMBER: _ClassVar[int]
    RNR_TIMER_FIELD_NUMBER: _ClassVar[int]
    SEGMENTATION_OFFLOAD_FIELD_NUMBER: _ClassVar[int]
    SEND_DEPTH_FIELD_NUMBER: _ClassVar[int]
    SERVICE_LEVEL_FIELD_NUMBER: _ClassVar[int]
    SKIP_FRAME_CRC_FIELD_NUMBER: _ClassVar[int]
    TRAFFIC_CLASS_FIELD_NUMBER: _ClassVar[int]
    UDP_PORT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    ack_timeout: _duration_pb2.Duration
    channel_bits: str
    check_frame_crc: bool
    counter_bits: str
    counter_byte_order: Options.ByteOrder
    counter_bytes: int
    counter_modulus: int
    counter_offset_bytes: int
    device: str
    device_clock: bool
    frame_bytes: int
    frame_rate: int
    gather_ranges: int
    gid_index: int
    history_bytes: int
    history_time: _duration_pb2.Duration
    hop_limit: int
    huge_page_bytes: int
    huge_pages: Options.HugePages
    icrc: Options.Icrc
    inline_bytes: int
    metadata: Options.Metadata
    mtu_bytes: int
    numa_node: int
    on_demand_paging: bool
    packet_bytes: int
    page_bits: str
    partition_key: int
    port: int
    psn: int
    qpn: int
    receive_depth: int
    retry_count: int
    rkey: int
    rnr_retry_count: int
    rnr_timer: _duration_pb2.Duration
    segmentation_offload: bool
    send_depth: int
    service_level: int
    skip_frame_crc: bool
    traffic_class: int
    udp_port: int
    worker: int
    def __init__(self, device: _Optional[str] = ..., port: _Optional[int] = ..., gid_index: _Optional[int] = ..., udp_port: _Optional[int] = ..., mtu_bytes: _Optional[int] = ..., receive_depth: _Optional[int] = ..., history_bytes: _Optional[int] = ..., history_time: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., frame_rate: _Optional[int] = ..., send_depth: _Optional[int] = ..., worker: _Optional[int] = ..., rnr_timer: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., ack_timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., retry_count: _Optional[int] = ..., rnr_retry_count: _Optional[int] = ..., psn: _Optional[int] = ..., packet_bytes: _Optional[int] = ..., traffic_class: _Optional[int] = ..., service_level: _Optional[int] = ..., hop_limit: _Optional[int] = ..., partition_key: _Optional[int] = ..., huge_pages: _Optional[_Union[Options.HugePages, str]] = ..., huge_page_bytes: _Optional[int] = ..., numa_node: _Optional[int] = ..., on_demand_paging: bool = ..., channel_bits: _Optional[str] = ..., counter_bits: _Optional[str] = ..., counter_modulus: _Optional[int] = ..., page_bits: _Optional[str] = ..., metadata: _Optional[_Union[Options.Metadata, str]] = ..., frame_bytes: _Optional[int] = ..., check_frame_crc: bool = ..., skip_frame_crc: bool = ..., device_clock: bool = ..., gather_ranges: _Optional[int] = ..., inline_bytes: _Optional[int] = ..., counter_bytes: _Optional[int] = ..., counter_offset_bytes: _Optional[int] = ..., counter_byte_order: _Optional[_Union[Options.ByteOrder, str]] = ..., qpn: _Optional[int] = ..., rkey: _Optional[int] = ..., icrc: _Optional[_Union[Options.Icrc, str]] = ..., segmentation_offload: bool = ...) -> None: ...
