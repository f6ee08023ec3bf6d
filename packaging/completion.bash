# Bash completion for viv and vivd. It reads their --help, so it knows what they know.
# shellcheck shell=bash

# The first words of the list under the heading $1 of the help $2.
_viv_listed() {
    sed -n "/^$1:\$/,/^\$/s/^  \([a-z][a-z-]*\) .*/\1/p" <<<"$2"
}

# What the help $2 calls the value of the option $1, such as FILE. Nothing, if it takes none.
_viv_value() {
    [[ $1 == --* && $2 =~ $'\n'"  $1 "([^ ]+) ]] && echo "${BASH_REMATCH[1]}"
}

_viv() {
    local program=${1/#\~\//$HOME/} current=$2 help word value='' operands=0 choices=''
    help=$("$program" --help 2>/dev/null) || return
    local -i i
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        # Bash splits --server=HOST:PORT at each sign.
        if [[ $word == [=:] ]]; then
            value=${value:-REST}
        elif [[ $value || $word == -* ]]; then
            value=$(_viv_value "$word" "$help")
        elif _viv_listed Commands "$help" | grep -qxF -- "$word"; then
            help=$("$program" "$word" --help 2>/dev/null)
        else
            ((++operands))
        fi
    done

    COMPREPLY=()
    if [[ $value == *'|'* ]]; then
        choices=${value//|/ }
    elif [[ $value == DIR ]]; then
        compopt -o dirnames 2>/dev/null
    elif [[ ! $value && $current == -* ]]; then
        choices=$(grep -oE '^  --[a-z0-9-]+(, --[a-z0-9-]+)*' <<<"$help" | tr -d ,)
    elif [[ ! $value ]] && ((operands == 0)); then
        choices=$(_viv_listed Commands "$help" && _viv_listed Actions "$help")
    fi
    if [[ $choices ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
    elif [[ $value != DIR ]]; then
        compopt -o default 2>/dev/null
    fi
    return 0
}

complete -F _viv viv vivd
