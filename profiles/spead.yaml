about: SPEAD heaps of one size, numbered by their counter
tried_with: spead2_send 4.4.1
parameters:
  # Of a heap's items together, without its descriptors. Give dtype and shape to match.
  heap_bytes:
  # What one bit of the mask stands for. Packets may have any length.
  block_bytes: 1024
  # From one heap's counter to the next.
  counter_step: 1
requires:
  - counter_step >= 1
transport: udp
shape: [$(heap_bytes)]
image:
  spead: true
  fields:
    - {name: heap_counter, spead_item: 1}
    - {name: heap_length, spead_item: 2}
    - {name: heap_offset, spead_item: 3}
  match:
    - {field: heap_length, value: $(heap_bytes)}
  frame: {field: heap_counter, divisor: $(counter_step)}
  axes:
    - {field: heap_offset, is_offset: true, count: $((heap_bytes + block_bytes - 1) // block_bytes)}
  packet_bytes: $(block_bytes)
