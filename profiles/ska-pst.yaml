about: SKA Low's beamformer to pulsar timing, in blocks of time steps by groups of 24 channels
parameters:
  channels:
  first_channel: 0
  # Packets of each group, in one block.
  steps: 16
  beam: 1
  # 1 keeps each packet's header, scale and weights before its samples, as the first 72 values.
  whole_packets: 0
requires:
  - channels % 24 == 0
transport: udp
dtype: int16
# The last is 24 channels x 2 polarisations x 32 complex samples.
shape: [$(steps), $(channels / 24), $(3144 if whole_packets else 3072)]
image:
  # With the weights.
  header_bytes: 144
  payload_offset_bytes: $(0 if whole_packets else 144)
  byte_order: little
  fields:
    - {name: sequence_number, offset_bytes: 0, width_bytes: 8}
    - {name: attoseconds, offset_bytes: 8, width_bytes: 8}
    - {name: seconds, offset_bytes: 16, width_bytes: 4}
    - {name: channel_spacing_millihertz, offset_bytes: 20, width_bytes: 4}
    - {name: frequency_millihertz, offset_bytes: 24, width_bytes: 8}
    - {name: first_channel, offset_bytes: 48, width_bytes: 4}
    - {name: channel_count, offset_bytes: 52, width_bytes: 2}
    - {name: sample_count, offset_bytes: 56, width_bytes: 2}
    - {name: beam, offset_bytes: 58, width_bytes: 2}
    - {name: magic, offset_bytes: 60, width_bytes: 4}
    - {name: scan_id, offset_bytes: 72, width_bytes: 8}
  match:
    - {field: beam, value: $(beam)}
    - {field: channel_count, value: 24}
  frame: {field: sequence_number, divisor: $(steps)}
  axes:
    - {field: sequence_number, modulo: true, count: $(steps)}
    - {field: first_channel, first: $(first_channel), divisor: 24, count: $(channels / 24)}
  packet_bytes: $(6288 if whole_packets else 6144)
