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
  image)
    # A profile's number, and then two packets with these headers.
    packets() { printf '%s' "$1" && printf 'FF0000%02X%s' $((${#2} / 2)) "$2" $((${#3} / 2)) "$3" && echo; }
    heap=5304020600000005800100000000000180020000000000648003000000000000800400000000000A
    packets 00 "${heap}0005000000000000" "${heap}1000000000000004"
    # A whole heap in one run.
    printf 00
    for offset in 00 14 28 3C 50; do
      printf 003C0028530402060000000480010000000000018002000000000064
      printf '80030000000000%s8004000000000014' $offset
    done
    echo
    packets 01 0000FFFF03000001 0000000103000002
    packets 02 0000000083000000000000000000000100000001 0000000081
    packets 03 010000000100000005000000 010000000200000005000000
    pst=01$(printf %0102d 0)1800000000000100
    packets 04 "$pst" "02${pst:2}"
    psi() { printf '01%022d%s%066d%s' 0 "$1" 0 "$2"; }
    packets 05 "$(psi 00 01)" "$(psi 01 01)"
    packets 06 "$(psi 18 05)" "$(psi 19 05)"
    packets 07 "$(psi 3F 03)" "$(psi 40 03)"
    ;;
  profile) for file in profiles/*.yaml; do sed -E 's/^(  [a-z_]+:)$/\1 48/;/^  (fields|match|ignore|axes|readout|frame): 48/s/ 48//' "$file" | hex; done ;;
  # What libFuzzer has found, cut down by its -merge=1.
  packet) cat tests/fuzz/packet_seeds.txt ;;
  recording)
    part=tests/recording/format_1/run.dat.3
    { printf '\xe0\0' && cat "$part.idx" "$part"; } | hex
    { printf '\0\0' && cat "$part"; } | hex
    ;;
esac
