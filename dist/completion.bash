# shellcheck shell=bash
# Bash completion for mailweir. Commands and options are read from --help, so they are always the program's own.

# The first word of each entry under the heading Subcommands.
_mailweir_commands() {
    awk '/^[^ ]/ { listed = tolower($0) == "subcommands:" } listed && /^  [^ ]/ { print $1 }' <<<"$1"
}

# A line for each option: its name, and the name of its value if it takes one.
_mailweir_options() {
    awk '/^ +-/ {
        sub(/^ +/, ""); gsub(/, +/, ","); sub(/  .*/, "")
        value = match($2, /^[A-Z][A-Z]+/) ? substr($2, 1, RLENGTH) : ""
        for (n = split($1, names, ","); n > 0; n--) print names[n], value
    }' <<<"$1"
}

_mailweir() {
    local cur prev words cword
    _init_completion -s || return

    # Only words that --help lists as commands are passed on, so that completing can never act.
    local command=("$1") help word value
    help=$("$1" --help 2>/dev/null) || return
    for word in "${words[@]:1:cword-1}"; do
        if _mailweir_commands "$help" | grep -qxF -- "$word"; then
            command+=("$word")
            help=$("${command[@]}" --help 2>/dev/null)
        fi
    done

    value=$(_mailweir_options "$help" | awk -v option="$prev" '$1 == option { print $2 }')
    if [[ $value == FILE || $value == FOLDER || $value == PATH ]]; then
        _filedir
    elif [[ -z $value ]]; then
        local choices
        [[ $cur == -* ]] || choices=$(_mailweir_commands "$help")
        [[ -n ${choices-} ]] || choices=$(_mailweir_options "$help" | awk '/^--/ { print $1 }')
        mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
    fi
}

complete -F _mailweir mailweir
