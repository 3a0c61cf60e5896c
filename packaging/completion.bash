# Completes rdmad and rdmactl in Bash. The build puts two tables before this: _rdmad_commands, and
# in _rdmad_takes what each program and command takes, as in "NAME --force --engine=soft|verbs".
# shellcheck shell=bash disable=SC2154

# Offers those of the other arguments that start with the first. Unlike compgen, it expands nothing.
_rdmad_offer() {
  local word
  for word in "${@:2}"; do
    [[ $word != "$1"* ]] || COMPREPLY+=("$word")
  done
}

_rdmad_offer_files() {
  compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

# $2 is how the help names the value.
_rdmad_offer_values() {
  local choices
  if [[ $2 =~ ^(PATH|FILE|DIR)$ ]]; then
    _rdmad_offer_files "$1"
  elif [[ $2 == *unix:PATH && $1 == unix:* ]]; then
    _rdmad_offer_files "${1#unix:}"
  elif [[ $2 =~ ^[a-z0-9_|]+$ ]]; then
    IFS='|' read -ra choices <<<"$2"
    _rdmad_offer "$1" "${choices[@]}"
  fi
}

_rdmad_complete() {
  local program=${1##*/} words current
  # Split here, since Bash also splits at = and :. Without -r, an escaped space stays in its word.
  # shellcheck disable=SC2162
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  current=${words[-1]%.}
  unset 'words[-1]'

  local takes=${_rdmad_takes[$program]} command='' awaited='' position=0 daemon=() word
  for word in "${words[@]:1}"; do
    if [[ -n $awaited ]]; then
      word=$awaited=$word
      awaited=''
    fi
    case $word in
      --server=* | --tls-*=*) daemon+=("$word") ;;
      -*) [[ $takes != *" $word="* ]] || awaited=$word ;;
      *)
        if [[ -n $command ]]; then
          position=$((position + 1))
        else
          command=$word
          takes+=${_rdmad_takes["$program $command"]}
        fi
        ;;
    esac
  done
  if [[ $current == --*=* ]]; then
    awaited=${current%%=*}
    current=${current#*=}
  fi

  local entries entry flags=(--help) positionals=() value=''
  read -ra entries <<<"$takes"
  for entry in "${entries[@]}"; do
    case $entry in
      --*=*) flags+=("${entry%%=*}=") ;;
      --*) flags+=("$entry") ;;
      *) positionals+=("$entry") ;;
    esac
    [[ $entry != "$awaited="* ]] || value=${entry#*=}
  done
  [[ -n $command ]] || flags+=(--version)

  COMPREPLY=()
  if [[ ${words[-1]} == *[\<\>] || $current == *[\<\>]* ]]; then
    _rdmad_offer_files "${current##*[<>]}"
  elif [[ -n $awaited ]]; then
    _rdmad_offer_values "$current" "$value"
  elif [[ $current == -* || $program == rdmad ]]; then
    _rdmad_offer "$current" "${flags[@]}"
    [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null
  elif [[ -z $command ]]; then
    _rdmad_offer "$current" "${_rdmad_commands[@]}"
  elif [[ ${positionals[position]} == FILE ]]; then
    _rdmad_offer_files "$current"
  elif [[ ${positionals[position]} =~ ^(NAME|TARGET)$ && $command != create ]]; then
    mapfile -t entries < <("${1/#\~/$HOME}" "${daemon[@]}" --timeout=1s list 2>/dev/null | sed '1d; s/ .*//')
    _rdmad_offer "$current" "${entries[@]}"
  fi
  return 0
}

complete -F _rdmad_complete rdmad rdmactl
