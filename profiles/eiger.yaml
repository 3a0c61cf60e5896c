about: PSI's Eiger, with a destination and a tile of 256 x 512 for each UDP port
parameters:
  # As the detector's dr. Pixels of 4 and 12 bits stay packed, in rows of bytes.
  bits: 16
  # 1024 on 1 GbE.
  packet_bytes: 4096
  # As the detector's readnrows. The other rows are filled.
  rows: 256
requires:
  - bits == 4 or bits == 8 or bits == 12 or bits == 16 or bits == 32
  - packet_bytes == 1024 or packet_bytes == 4096
  - rows >= 1 and rows <= 256 and rows * 64 * bits % packet_bytes == 0
transport: udp
dtype: uint$(bits if bits % 8 == 0 else 8)
shape: [$(destinations), 256, $(512 if bits % 8 == 0 else 64 * bits)]
image:
  header_bytes: 48
  byte_order: little
  fields:
    - {name: frame_number, offset_bytes: 0, width_bytes: 8}
    - {name: sub_frame_number, offset_bytes: 8, width_bytes: 4}
    - {name: packet_number, offset_bytes: 12, width_bytes: 4}
    - {name: bunch_id, offset_bytes: 16, width_bytes: 8}
    - {name: timestamp, offset_bytes: 24, width_bytes: 8}
    - {name: module_id, offset_bytes: 32, width_bytes: 2}
    - {name: row, offset_bytes: 34, width_bytes: 2}
    - {name: column, offset_bytes: 36, width_bytes: 2}
    - {name: debug, offset_bytes: 40, width_bytes: 4}
    - {name: detector_type, offset_bytes: 46, width_bytes: 1}
    - {name: version, offset_bytes: 47, width_bytes: 1}
    - {name: round_robin_index, offset_bytes: 44, width_bytes: 2}
  match:
    - {field: detector_type, value: 1}
  frame: {field: frame_number, skips_zero: true}
  axes:
    - {field: channel, count: $(destinations)}
    - {field: packet_number, count: $(256 * 64 * bits / packet_bytes)}
  packet_bytes: $(packet_bytes)
  readout:
    count: $(rows * 64 * bits / packet_bytes)
    period: $(256 * 64 * bits / packet_bytes)
  fill: 0xff
