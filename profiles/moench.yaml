about: PSI's Moench, with a destination for each UDP port of each module
parameters:
  # Of each module. With 2, a module's destinations are given side by side.
  ports: 1
  modules: $(destinations // ports)
  # As the detector's readnrows. The other rows are filled.
  rows: 400
requires:
  - ports == 1 or ports == 2
  - destinations % ports == 0
  - rows % 16 == 0 and rows >= 16 and rows <= 400
transport: udp
dtype: uint16
shape: [$(modules), 400, 400]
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
    - {field: detector_type, value: 5}
  frame: {field: frame_number}
  axes:
    - {field: channel, divisor: $(ports), rounds_down: true, count: $(modules)}
    - {field: row, modulo: true, count: $(ports)}
    - {field: packet_number, count: $(50 / ports)}
  packet_bytes: 6400
  readout: {first: $(25 - rows / 16), count: $(rows / 8), period: 50}
  fill: 0xff
