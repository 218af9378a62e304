#compdef memplace
# The command says what may come next: see tools/cli/complete.cpp.

local -a answer
answer=("${(@f)$(${(Q)~words[1]} complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
case $answer[1] in
    (words) compadd -- $answer[2,-1] ;;
    (files) _files ;;
    (folders) _files -/ ;;
    (program)
        shift $((answer[2] + 1)) words
        ((CURRENT -= answer[2] + 1))
        _normal ;;
esac
