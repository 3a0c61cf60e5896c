about: the image stream of a GigE Vision camera, which another program controls
tried_with: Aravis' fake camera
parameters:
  width:
  height:
  # Of a pixel, as it is sent. Other depths than 8, 16 and 32 stay packed, in rows of bytes.
  bits: 8
  # As the camera's GevSCPSPacketSize, which includes the IP and UDP headers.
  packet_size: 1400
  # 1 if the camera sends 64-bit block IDs.
  extended: 0
transport: udp
dtype: uint$(bits if bits == 16 or bits == 32 else 8)
shape: [$(height), $(width if bits == 16 or bits == 32 else width * bits / 8)]
image:
  header_bytes: $(20 if extended else 8)
  byte_order: big
  fields:
    - {name: status, offset_bytes: 0, width_bytes: 2}
    - {name: error, offset_bytes: 0, width_bytes: 2, bits: "15:15"}
    - {name: extended, offset_bytes: 4, width_bytes: 1, bits: "7:7"}
    - {name: packet_type, offset_bytes: 4, width_bytes: 1, bits: "6:0"}
    - {name: block_id, offset_bytes: $(8 if extended else 2), width_bytes: $(8 if extended else 2)}
    - {name: packet_id, offset_bytes: $(16 if extended else 5), width_bytes: $(4 if extended else 3)}
  match:
    - {field: extended, value: $(extended)}
    - {field: packet_type, value: 3}
    - {field: error, value: 0}
  # The leader and the trailer.
  ignore:
    - {field: packet_type, value: 1}
    - {field: packet_type, value: 2}
  frame: {field: block_id, skips_zero: true}
  axes:
    - {field: packet_id, first: 1}
  packet_bytes: $(packet_size - (48 if extended else 36))
