from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Region(_message.Message):
    __slots__ = ["iova", "local_write", "name", "page_bytes", "page_count", "path", "remote_read", "remote_write", "size_bytes"]
    IOVA_FIELD_NUMBER: _ClassVar[int]
    LOCAL_WRITE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    PAGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    REMOTE_READ_FIELD_NUMBER: _ClassVar[int]
    REMOTE_WRITE_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    iova: int
    local_write: bool
    name: str
    page_bytes: int
    page_count: int
    path: str
    remote_read: bool
    remote_write: bool
    size_bytes: int
    def __init__(self, name: _Optional[str] = ..., size_bytes: _Optional[int] = ..., page_bytes: _Optional[int] = ..., page_count: _Optional[int] = ..., remote_write: bool = ..., remote_read: bool = ..., local_write: bool = ..., iova: _Optional[int] = ..., path: _Optional[str] = ...) -> None: ...
