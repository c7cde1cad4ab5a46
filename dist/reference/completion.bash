# Bash completion for mailweir.

# Prints what may follow a command: its own commands, FILE if it takes files, and its options. An option that takes a
# value ends in "=", or in "=FILE".
_mailweir_words() {
    case $1 in
@ENTRIES@
    esac
}

_mailweir() {
    local cur prev words cword
    _init_completion -s || return

    local command='' word known
    for word in "${words[@]:1:cword-1}"; do
        [[ -z $(_mailweir_words "${command:+$command }$word") ]] || command=${command:+$command }$word
    done
    known=" $(_mailweir_words "$command") "

    if [[ $known == *" $prev= "* ]]; then
        return
    elif [[ $known == *" $prev=FILE "* || $prev == -c || ($known == *" FILE "* && $cur != -*) ]]; then
        _filedir
        return
    fi
    local commands=() options=()
    for word in $known; do
        case $word in
        -*) options+=("${word%=*}") ;;
        [[:lower:]]*) commands+=("$word") ;;
        esac
    done
    [[ $cur != -* && ${#commands[@]} -gt 0 ]] || commands=("${options[@]}")
    mapfile -t COMPREPLY < <(compgen -W "${commands[*]}" -- "$cur")
}

complete -F _mailweir mailweir
