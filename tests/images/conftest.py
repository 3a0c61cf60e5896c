import pytest

SMALL = """\
dtype: uint16
shape: [$(destinations), 8, 1024]
image:
  header_bytes: 48
  byte_order: little
  fields:
    - {name: number, offset_bytes: 0, width_bytes: 8}
    - {name: packet, offset_bytes: 12, width_bytes: 4}
    - {name: bunch, offset_bytes: 16, width_bytes: 8}
  frame: {field: number}
  axes:
    - {field: channel, count: $(destinations)}
    - {field: packet}
  packet_bytes: 4096
  fill: 0xff
"""


@pytest.fixture
def small(tmp_path):
    """A user's own profile: PSI's header, and four packets from each destination."""
    path = tmp_path / "small.yaml"
    path.write_text(SMALL)
    return path
