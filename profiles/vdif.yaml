about: VDIF, in blocks of frames by threads; the samples stay packed
parameters:
  # Of one thread.
  frames_per_second:
  # The data of one VDIF frame, without its header.
  payload_bytes: 8000
  threads: 1
  first_thread: 0
  # Of each thread, in one block.
  frames: $(64 if frames_per_second % 64 == 0 else 25 if frames_per_second % 25 == 0 else 1)
  # 1 for headers of 16 bytes.
  legacy: 0
  # 8 if VTP's sequence number comes first.
  lead_bytes: 0
requires:
  - frames > 0 and frames_per_second % frames == 0
transport: udp
shape: [$(frames), $(threads), $(payload_bytes)]
image:
  header_bytes: $(lead_bytes + (16 if legacy else 32))
  byte_order: little
  fields:
    - {name: invalid, offset_bytes: $(lead_bytes), width_bytes: 4, bits: "31:31"}
    - {name: legacy, offset_bytes: $(lead_bytes), width_bytes: 4, bits: "30:30"}
    - {name: seconds, offset_bytes: $(lead_bytes), width_bytes: 4, bits: "29:0"}
    - {name: epoch, offset_bytes: $(lead_bytes + 4), width_bytes: 4, bits: "29:24"}
    - {name: frame_in_second, offset_bytes: $(lead_bytes + 4), width_bytes: 3}
    - {name: frame_words, offset_bytes: $(lead_bytes + 8), width_bytes: 3}
    - {name: log2_channels, offset_bytes: $(lead_bytes + 8), width_bytes: 4, bits: "28:24"}
    - {name: station, offset_bytes: $(lead_bytes + 12), width_bytes: 2}
    - {name: thread, offset_bytes: $(lead_bytes + 12), width_bytes: 4, bits: "25:16"}
    - {name: sample_bits_less_1, offset_bytes: $(lead_bytes + 12), width_bytes: 4, bits: "30:26"}
    - {name: complex, offset_bytes: $(lead_bytes + 12), width_bytes: 4, bits: "31:31"}
  match:
    - {field: legacy, value: $(legacy)}
    - {field: frame_words, value: $((payload_bytes + (16 if legacy else 32)) / 8)}
  # Such a frame is a hole.
  ignore:
    - {field: invalid, value: 1}
  frame:
    field: frame_in_second
    high_field: seconds
    factor: $(frames_per_second)
    divisor: $(frames)
  axes:
    - {field: frame_in_second, modulo: true, count: $(frames)}
    - {field: thread, first: $(first_thread), count: $(threads)}
  packet_bytes: $(payload_bytes)
