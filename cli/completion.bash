# shellcheck shell=bash
# Completion for gcnkit, gcnkit-sample and gcnkit-wave. It reads their help, and leaves file names to the shell.

_gcnkit() {
  local command=("$1") word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} pattern
  [[ ${1##*/} == gcnkit ]] && ((COMP_CWORD > 1)) && command+=("${COMP_WORDS[1]}")
  # The shell splits --device=cpu into three words.
  [[ $word == = ]] && word=
  [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}

  if [[ $word == -* ]]; then
    pattern='s/^  (-[-[:alnum:]]+(, ?-[-[:alnum:]]+)*).*/\1/p'
  elif [[ $option =~ ^--[a-z-]+$ ]]; then
    pattern="s/^  $option ([a-z]+(\|[a-z]+)+)([ [].*|$)/\1/p"
  else
    pattern='/^Commands:/,/^$/s/^  ([a-z]+).*/\1/p'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$("${command[@]}" --help 2>/dev/null | sed -En "$pattern" | tr ',|' '  ')" -- "$word")
}

complete -o default -F _gcnkit gcnkit gcnkit-sample gcnkit-wave
