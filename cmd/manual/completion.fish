# Completion of pyprof for fish. pyprof itself says what may come next.

function __pyprof_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l answer ($program manual candidates $words[2..] "$current" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$current")
    set -l value (string replace -r -- '^--[^=]*=' '' "$current")
    switch "$answer[1]"
        case files
            __fish_complete_path "$value"
        case folders
            __fish_complete_directories "$value"
        case programs
            complete --do-complete="$value"
        case words
            string join \n -- $answer[2..]
    end | string replace -r -- '^' "$option"
end

complete --command pyprof --no-files --arguments '(__pyprof_candidates)'
