# bash completion for PROGRAM, made from its own help.
# shellcheck shell=bash

# Sets the caller's variables for the command that $1 names, if there is one.
_PROGRAM_look_up() {
	case $1 in
	# TABLE
	*) return 1 ;;
	esac
}

_PROGRAM() {
	local current=$2 previous=${COMP_WORDS[COMP_CWORD - 1]} command=PROGRAM choices at
	local commands='' flags='' take_values='' take_paths=''

	_PROGRAM_look_up "$command"
	for ((at = 1; at < COMP_CWORD; at++)); do
		_PROGRAM_look_up "$command ${COMP_WORDS[at]}" || break
		command+=" ${COMP_WORDS[at]}"
	done
	# bash splits --name=value into three words.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

	# Without a reply, the shell completes file names.
	COMPREPLY=()
	if [[ " $take_paths " == *" $previous "* || " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
		return
	elif [[ " $take_values " == *" $previous "* ]]; then
		compopt +o default 2>/dev/null
		return
	elif [[ $current == -* ]]; then
		choices=$flags
	elif ((at == COMP_CWORD)); then
		choices=$commands
	fi
	mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$current")
}

complete -o default -F _PROGRAM PROGRAM
