about: SLAC's surf RoCEv2Engine, with a frame in each SEND
transport: rc
# As Rogue has them.
slot_bytes: 9000
slot_count: 256
options:
  mtu_bytes: 4096
  channel_bits: "7:0"
  counter_bits: "31:8"
