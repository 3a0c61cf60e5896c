# Paths and helpers that the scripts in this folder share.
# shellcheck shell=bash disable=SC2034

tools_dir=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
repo_dir=$(dirname "$tools_dir")
cache_dir=${RDMAD_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/rdmad}
guest_kernel_dir=$cache_dir/guest-kernel
conda_dir=$cache_dir/conda
node_dir=$cache_dir/node
prometheus_dir=$cache_dir/prometheus

# Debian keeps ip, rdma, depmod and modprobe off an ordinary user's PATH.
export PATH=$PATH:/usr/sbin:/sbin:$conda_dir/bin:$prometheus_dir
export NODE_PATH=$node_dir/node_modules

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0"; }

# Shows progress and errors, and little else.
quiet_bazel() {
  bazel "$1" --show_result=0 --show_progress_rate_limit=10 "${@:2}"
}

# Bazel's wildcards leave these targets out, since they need Clang.
fuzzer_names() { basename --suffix=_fuzzer.cc "$repo_dir"/tests/fuzz/*_fuzzer.cc; }
