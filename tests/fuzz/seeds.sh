#!/usr/bin/env bash
# Prints the inputs that a fuzzer starts from, each in hex on a line. Run it from the top folder.
#
# Usage: tests/fuzz/seeds.sh NAME
set -euo pipefail

hex() { basenc --base16 --wrap=0 && echo; }

case $1 in
  address)
    for text in 0000:000011:abcdef:00000000000000000000ffffc0000201 '[2001:db8::1]:7471' 31:8 \
      192.0.2.9@232.1.1.1+3:7148 192.0.2.0/24 00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:01; do
      printf %s "$text" | hex
    done
    ;;
  config)
    awk '/^```$/ && inside {inside = 0; printf "%c", 0} inside; /^```yaml/ {inside = 1}' \
      docs/configuration.md | while IFS= read -r -d '' block; do printf %s "$block" | hex; done
    ;;
  header)
    macs=020000000001020000000002 udp=1BEC1BEC000C000064617461 host=20010DB8000000000000000000000001
    echo "${macs}0800450000200000400040110000C0000201C0000202$udp"
    echo "${macs}8100000186DD60000000000C1140$host$host$udp"
    ;;
  # What libFuzzer has found, cut down by its -merge=1.
  packet) cat tests/fuzz/packet_seeds.txt ;;
  recording)
    part=tests/recording/format_1/run.dat.3
    { printf '\xe0\0' && cat "$part.idx" "$part"; } | hex
    { printf '\0\0' && cat "$part"; } | hex
    ;;
esac
