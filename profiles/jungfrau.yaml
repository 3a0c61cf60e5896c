about: PSI's Jungfrau, with a destination for each UDP port of each module
tried_with: PSI's virtual detector 9.2.0
parameters:
  # Of each module. With 2, a module's destinations are given side by side.
  ports: 1
  modules: $(destinations // ports)
  # As the detector's readnrows. The other rows are filled.
  rows: 512
requires:
  - ports == 1 or ports == 2
  - destinations % ports == 0
  - rows % 8 == 0 and rows >= 8 and rows <= 512
transport: udp
# The gain is in bits 15:14.
dtype: uint16
shape: [$(modules), 512, 1024]
image:
  header_bytes: 48
  byte_order: little
  fields:
    - {name: frame_number, offset_bytes: 0, width_bytes: 8}
    - {name: exposure, offset_bytes: 8, width_bytes: 4}
    - {name: packet_number, offset_bytes: 12, width_bytes: 4}
    - {name: bunch_id, offset_bytes: 16, width_bytes: 8}
    - {name: timestamp, offset_bytes: 24, width_bytes: 8}
    - {name: module_id, offset_bytes: 32, width_bytes: 2}
    - {name: row, offset_bytes: 34, width_bytes: 2}
    - {name: column, offset_bytes: 36, width_bytes: 2}
    - {name: daq_info, offset_bytes: 40, width_bytes: 4}
    - {name: detector_type, offset_bytes: 46, width_bytes: 1}
    - {name: version, offset_bytes: 47, width_bytes: 1}
  match:
    - {field: detector_type, value: 3}
  frame: {field: frame_number}
  axes:
    - {field: channel, divisor: $(ports), rounds_down: true, count: $(modules)}
    - {field: row, modulo: true, count: $(ports)}
    - {field: packet_number, count: $(128 / ports)}
  packet_bytes: 8192
  readout: {first: $(64 - rows / 8), count: $(rows / 4), period: 128}
  fill: 0xff
