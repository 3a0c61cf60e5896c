#!/usr/bin/env bash
# Checks the sources of one target, for clang_tidy.bzl.
#
# Usage: clang_tidy.sh REPORT CONFIG SOURCE... -- COMPILER_FLAG...
set -euo pipefail

report=$1
config=$2
shift 2
sources=()
while [[ $1 != -- ]]; do
  sources+=("$1")
  shift
done
tidy=(clang-tidy --quiet --config-file="$config")

# Nearly all of the time goes into the headers, so the sources are first tried as one file.
if ((${#sources[@]} > 1)); then
  joined=${report%.*}.cc
  cat "${sources[@]}" >"$joined"
  if "${tidy[@]}" "$joined" "$@" >"$report" 2>&1; then
    exit
  fi
  # Only those that have a finding are tried again, unless a header has one.
  if ! grep ': error: ' "$report" | grep --quiet --invert-match --fixed-strings "$joined:"; then
    mapfile -t faulty < <(
      grep ': error: ' "$report" | cut --delimiter=: --fields=2 |
        awk 'FILENAME == "-" { lines[$1]; before = NR; next } NR - before in lines { print FILENAME }' \
          - "${sources[@]}" | uniq
    )
    ((${#faulty[@]} == 0)) || sources=("${faulty[@]}")
  fi
fi

# One by one, to put findings in their files.
"${tidy[@]}" "${sources[@]}" "$@" >"$report" 2>&1 || {
  cat "$report"
  exit 1
}
