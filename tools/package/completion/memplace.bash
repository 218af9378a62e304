# bash completion for memplace. The command says what may come next: see tools/cli/complete.cpp.

_memplace() {
    local reply word=${COMP_WORDS[COMP_CWORD]}
    mapfile -t reply < <("${1/#\~/$HOME}" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    COMPREPLY=()
    case ${reply[0]-} in
        words) COMPREPLY=("${reply[@]:1}") ;;
        files) compopt -o default ;;
        folders) compopt -o dirnames ;;
        program)
            if declare -F _command_offset >/dev/null; then
                _command_offset $((reply[1] + 1))
            elif ((COMP_CWORD == reply[1] + 1)) && [[ $word != */* ]]; then
                mapfile -t COMPREPLY < <(compgen -c -- "$word")
            else
                compopt -o default
            fi ;;
    esac
}
complete -F _memplace memplace
