#compdef pyprof
# Completion of pyprof for zsh. pyprof itself says what may come next.

_pyprof() {
    local -a answer candidates
    answer=("${(@f)$(${(Q)words[1]/#\~/$HOME} manual candidates "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
    compset -P '--[^=]#='
    case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    programs) _command_names -e ;;
    words)
        candidates=("${(@)answer[2,-1]/$'\t'/:}")
        _describe pyprof candidates
        ;;
    esac
}

if [[ $funcstack[1] == _pyprof ]]; then
    _pyprof "$@"
else
    compdef _pyprof pyprof
fi
