# Bash completion for rekindle. Commands and flags come from the program's own --help.
# shellcheck shell=bash

_rekindle() {
  local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} help value words=''
  program=${program/#\~\//$HOME/}
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    words=$("$program" --help 2>/dev/null | awk '/^Commands:/ { on = 1; next } !NF { on = 0 } on { print $1 }')
    [[ $current != -* ]] || words='--help --version'
  else
    help=$("$program" help "$command" 2>/dev/null | sed -nE '/^Options:/,/^$/ { s/^ {6}--/, --/p; s/^  (-., )/\1/p; }')
    # The shell splits --flag=value into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=
    value=$(awk -v flag="$previous" '$1 == flag "," || $2 == flag { print $3; exit }' <<<"$help")
    case $value in
    DIR) compopt -o dirnames +o default 2>/dev/null; return 0 ;;
    N | PID | SECONDS | PERCENT | REV | NAME) compopt +o default 2>/dev/null; return 0 ;;
    FORMAT) words=$("$program" "$command" --list-formats 2>/dev/null | awk '$3 == "write" { print $1 }') ;;
    STAGE) words=$("$program" "$command" --list-stages 2>/dev/null) ;;
    *) [[ $current != -* ]] || words=$(awk '{ print $2 }' <<<"$help") ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _rekindle rekindle
