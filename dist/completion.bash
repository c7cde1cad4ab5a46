# tools/write-reference makes this file. Edit config/keys.toml, cli/commands.toml or dist/reference.
# shellcheck shell=bash
# Bash completion for mailweir.

# Prints what may follow a command: its own commands, FILE if it takes files, and its options. An option that takes a
# value ends in "=", or in "=FILE".
_mailweir_words() {
    case $1 in
    '') echo --version --config=FILE --help milter delayq run web check reload status node why queue usage top \
        providers explain reset freeze thaw approve forget frozen override trace history report audit token account \
        source replay learn setup doctor mta-helper ;;
    'milter') echo --help ;;
    'delayq') echo --help ;;
    'run') echo --help ;;
    'web') echo --is-configured --openapi --help ;;
    'check') echo --json --help ;;
    'reload') echo --json --help ;;
    'status') echo --json --nagios --help ;;
    'node') echo list forget ;;
    'node list') echo --json --help ;;
    'node forget') echo --help ;;
    'why') echo --json --help ;;
    'queue') echo list show release delete restore bounce hold flush pause resume ;;
    'queue list') echo --json --key= --rule= --sender= --recipient= --user= --client= --subject= --words= --queue-id= \
        --state= --stranded --known --older-than= --newer-than= --node= --deleted --audit-id= --group= --unknown \
        --by-key --group-by= --help ;;
    'queue show') echo --json --raw --help ;;
    'queue release') echo --json --key= --rule= --sender= --recipient= --user= --client= --subject= --words= \
        --queue-id= --state= --stranded --known --older-than= --newer-than= --node= --deleted --audit-id= --group= \
        --unknown --all --dry-run --yes --help ;;
    'queue delete') echo --json --key= --rule= --sender= --recipient= --user= --client= --subject= --words= \
        --queue-id= --state= --stranded --known --older-than= --newer-than= --node= --deleted --audit-id= --group= \
        --unknown --all --dry-run --yes --purge --help ;;
    'queue restore') echo --json --key= --rule= --sender= --recipient= --user= --client= --subject= --words= \
        --queue-id= --state= --stranded --known --older-than= --newer-than= --node= --deleted --audit-id= --group= \
        --unknown --all --dry-run --yes --help ;;
    'queue bounce') echo --json --key= --rule= --sender= --recipient= --user= --client= --subject= --words= \
        --queue-id= --state= --stranded --known --older-than= --newer-than= --node= --deleted --audit-id= --group= \
        --unknown --all --dry-run --yes --help ;;
    'queue hold') echo --json --key= --rule= --sender= --recipient= --user= --client= --subject= --words= --queue-id= \
        --state= --stranded --known --older-than= --newer-than= --node= --deleted --audit-id= --group= --unknown --all \
        --dry-run --yes --help ;;
    'queue flush') echo --json --help ;;
    'queue pause') echo --json --help ;;
    'queue resume') echo --json --help ;;
    'usage') echo --json --help ;;
    'top') echo --json --lines= --rule= --help ;;
    'providers') echo --json --lines= --help ;;
    'explain') echo --json --sender= --recipient= --user= --size= --client= --listener= --header= --local --reply= \
        --help ;;
    'reset') echo --json --rule= --all --help ;;
    'freeze') echo --json --help ;;
    'thaw') echo --json --reset --since= --help ;;
    'approve') echo --json --yes --help ;;
    'forget') echo --json --since= --help ;;
    'frozen') echo --json --help ;;
    'override') echo set unset list ;;
    'override set') echo --json --for= --help ;;
    'override unset') echo --json --help ;;
    'override list') echo --json --help ;;
    'trace') echo --json --since= --sent --lines= --csv --help ;;
    'history') echo --json --event= --subject= --words= --since= --until= --audit-id= --lines= --help ;;
    'report') echo --json --since= --lines= --help ;;
    'audit') echo --json --actor= --action= --since= --until= --audit-id= --lines= --help ;;
    'token') echo add list remove ;;
    'token add') echo --json --role= --domain= --help ;;
    'token list') echo --json --help ;;
    'token remove') echo --help ;;
    'account') echo add set list remove ;;
    'account add') echo --json --role= --domain= --password-stdin --help ;;
    'account set') echo --json --role= --domain= --all-domains --new-password --password-stdin --no-totp --help ;;
    'account list') echo --json --help ;;
    'account remove') echo --help ;;
    'source') echo list show refresh ;;
    'source list') echo --json --help ;;
    'source show') echo --json --help ;;
    'source refresh') echo --json --allow-empty --help ;;
    'replay') echo --json FILE --bcc= --written= --top= --suggest --help ;;
    'learn') echo --json FILE --bcc= --written= --help ;;
    'setup') echo postfix sendmail ;;
    'setup postfix') echo --apply --undo --all --mta-config=FILE --on-failure= --help ;;
    'setup sendmail') echo --mta-config=FILE --on-failure= --help ;;
    'doctor') echo --json --mta-config=FILE --test-mail= --help ;;
    'mta-helper') echo --mta-config=FILE --help ;;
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
