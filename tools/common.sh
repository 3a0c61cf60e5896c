# Paths and helpers that the scripts in this folder share.
# shellcheck shell=bash disable=SC2034

tools_dir=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
repo_dir=$(dirname "$tools_dir")
cache_dir=${RDMAD_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/rdmad}
guest_kernel_dir=$cache_dir/guest-kernel
newer_kernel_dir=$cache_dir/newer-guest-kernel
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

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "cannot run '$*': this user is not root and there is no sudo. Run this as root."
  fi
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0"; }

# For a script whose one option, $1, names a folder: prints that in full, or nothing for --help.
folder_option() {
  local option=$1 folder=
  shift
  case $#:${1:-} in
    1:--help | 1:-h) return ;;
    1:"$option"=*) folder=${1#*=} ;;
    2:"$option") folder=$2 ;;
  esac
  [[ -n $folder ]] || die "give $option=DIR, and nothing else; see tools/${0##*/} --help."
  # The shell leaves a ~ after = alone.
  [[ $folder != \~ && $folder != \~/* ]] || folder=$HOME${folder:1}
  [[ ! -e $folder || -d $folder ]] || die "$folder is a file; $option takes a folder."
  realpath --canonicalize-missing --no-symlinks -- "$folder"
}

# Whether the active environment is one made from environment.yml.
uses_conda() {
  [[ -x ${CONDA_PREFIX:-/nonexistent}/bin/bazel && -e $CONDA_PREFIX/lib/pkgconfig/grpc++.pc ]]
}

# Shows progress and errors, and little else.
quiet_bazel() {
  local options=(--show_result=0 --show_progress_rate_limit=10)
  ! uses_conda || options+=(--config=conda)
  bazel "$1" "${options[@]}" "${@:2}"
}

# Bazel's wildcards leave these targets out, since they need Clang.
fuzzer_names() { basename --suffix=_fuzzer.cc "$repo_dir"/tests/fuzz/*_fuzzer.cc; }
