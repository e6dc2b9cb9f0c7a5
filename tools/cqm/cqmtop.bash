# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# bash completion for cqmtop(8)

# Complete a path as in /proc/PID/cgroup, or else a directory.
_cqmtop_cgroups()
{
	local word=${1:-/} mount dir

	mount=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { v1 = $2 } $3 == "cgroup2" { v2 = $2 }
		     END { print v1 ? v1 : v2 }' /proc/self/mounts)
	[[ $word == /* ]] || mount+=/
	compopt -o nospace -o filenames 2>/dev/null
	while IFS= read -r dir; do
		COMPREPLY+=("${dir#"$mount"}/")
	done < <(compgen -d -- "$mount$word")
	((${#COMPREPLY[@]})) || mapfile -t COMPREPLY < <(compgen -d -- "$word")
}

_cqmtop()
{
	local word=$2 before=$3 words

	# bash splits --sort=total at the sign.
	[[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word == = ]] && word=
	COMPREPLY=()

	case $before in
	-d | --delay | -n | --count | -f | --filter | --depth | --listen | --record-size)
		return
		;;
	--prometheus | --record | --replay | --host-root)
		compopt -o default 2>/dev/null
		return
		;;
	-s | --sort)
		words='llc share total remote history cpu name command resctrl'
		;;
	-l | --l3)
		words=$(sed -En 's/^L3_0?([0-9]+).*/\1/p' \
			/sys/bus/event_source/devices/intel_cqm/status 2>/dev/null)
		;;
	*)
		if [[ $word != -* ]]; then
			_cqmtop_cgroups "$word"
			return
		fi
		words='--batch --count --delay --depth --filter --flat --help --host-root --json
		       --l3 --listen --prometheus --record --record-size --replay --reverse --sort
		       --tree --version'
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _cqmtop cqmtop
