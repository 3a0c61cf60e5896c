about: NVIDIA's Holoscan Sensor Bridge, which WRITEs pages
tried_with: the transmitter of NVIDIA's emulator 2.7.0
transport: uc
region:
  remote_write: true
options:
  packet_bytes: 1408
  channel_bits: none
  # Older firmware has its PSN above bit 7, and the newer has nothing there with so few pages.
  page_bits: "$(7 if page_count > 0 and page_count <= 256 else 11):0"
metadata_layout:
  record_bytes: 128
  alignment_bytes: 128
  byte_order: big
  # That makes it CRC-32/JAMCRC.
  crc_mask: 0xffffffff
  flags: {offset_bytes: 0, width_bytes: 4}
  psn: {offset_bytes: 4, width_bytes: 4}
  crc: {offset_bytes: 8, width_bytes: 4}
  seconds: {offset_bytes: 12, width_bytes: 8}
  nanoseconds: {offset_bytes: 20, width_bytes: 4}
  written: {offset_bytes: 24, width_bytes: 8}
  frame_number: {offset_bytes: 34, width_bytes: 2}
