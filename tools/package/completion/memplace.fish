# fish completion for memplace. The command says what may come next: see tools/cli/complete.cpp.

function __memplace_complete
    set -l word (commandline --current-token --cut-at-cursor)
    set -l words (commandline --current-process --tokenize --cut-at-cursor) "$word"
    set -l reply ($words[1] complete -- $words[2..] 2>/dev/null)
    switch "$reply[1]"
        case words
            string join \n -- $reply[2..]
        case files
            __fish_complete_path "$word"
        case folders
            __fish_complete_directories "$word"
        case program
            set -l program $words[(math $reply[2] + 2)..]
            set -e program[-1]
            complete --do-complete (string join ' ' -- (string escape -- $program) "$word")
    end
end
complete --command memplace --no-files --arguments '(__memplace_complete)'
