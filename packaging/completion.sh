# shellcheck shell=bash
# Completion for pmuscope. Where it offers nothing, bash completes file names.
# Installing appends _pmuscope_commands and _pmuscope_describe, made from the option tables.

_pmuscope_events() {
    # bash cuts the word at colons, so only what follows the last one is replaced.
    local word=${COMP_LINE:0:COMP_POINT} name
    word=${word##*[[:space:]=\'\"]}
    local last=${word##*[,\{]} kept=${word%"${word##*:}"} kinds=(hw cache sw pmu)
    [[ $last != *:* ]] || kinds=(tracepoint)
    while read -r name; do
        [[ $name == "$last"* ]] || continue
        name=${word%"$last"}$name
        COMPREPLY+=("${name#"$kept"}")
    done < <("$1" list "${kinds[@]}" "$last*" 2>/dev/null |
        sed -n 's/^  \([^ ]*\).*/\1/p')
}

_pmuscope() {
    local word=${COMP_WORDS[COMP_CWORD]} options with_value runs_program at
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(_pmuscope_commands)" -- "$word")
        return
    fi
    _pmuscope_describe "${COMP_WORDS[1]}"
    local words
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
    for ((at = 2; at < ${#words[@]} - 1; at++)); do
        if [[ " $with_value " == *" ${words[at]} "* ]]; then
            ((++at < ${#words[@]} - 1)) && continue
            [[ $runs_program && ${words[at - 1]} =~ ^(-e|--event)$ ]] &&
                _pmuscope_events "$1"
            return 0
        fi
        [[ $runs_program && ${words[at]} != -* ]] && return
    done
    if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$options --help" -- "$word")
    elif [[ $runs_program && $word != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
}

complete -o default -F _pmuscope pmuscope
