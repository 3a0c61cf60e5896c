#!/usr/bin/env bash
# tools/vm passes on arguments, both streams and the exit status, and keeps the guest's writes in.
set -uo pipefail

expect() { [[ $2 == "$3" ]] || { echo "$1: expected '$3', got '$2'" && exit 1; }; }

export KEPT_IN=$TEST_TMPDIR/written-by-guest
# shellcheck disable=SC2016
script='ls /sys/class/infiniband; echo "$1" >&2; touch "$KEPT_IN" && { sleep 3000 & exit 42; }'
"$(realpath tools/vm)" -- sh -c "$script" sh "it's \$HOME, *" >"$TEST_TMPDIR/out" 2>"$TEST_TMPDIR/err"
expect "exit status" "$?" 42
expect "standard output" "$(<"$TEST_TMPDIR/out")" rxe0
expect "standard error" "$(<"$TEST_TMPDIR/err")" "it's \$HOME, *"
expect "files on the host" "$(compgen -G "$KEPT_IN")" ""
