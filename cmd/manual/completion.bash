# Completion of pyprof for bash. pyprof itself says what may come next.
# shellcheck shell=bash

_pyprof() {
    local line=${COMP_LINE:0:COMP_POINT} words answer candidate
    read -ra words <<<"$line" # COMP_WORDS would be split at each "=" and ":" too.
    [[ $line != *[[:space:]] ]] || words+=("")
    mapfile -t answer < <("${1/#\~/$HOME}" manual candidates "${words[@]:1}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]:-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    programs)
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
        ;;
    words)
        for candidate in "${answer[@]:1}"; do
            [[ $candidate != "$2"* ]] || COMPREPLY+=("${candidate%%$'\t'*}")
        done
        ;;
    esac
}

complete -F _pyprof pyprof
