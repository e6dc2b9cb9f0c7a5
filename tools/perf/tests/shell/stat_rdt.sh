#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf stat RDT monitoring tests

set -e

event=intel_cqm/llc_occupancy/
group=
err=0

if [ ! -e /sys/bus/event_source/devices/intel_cqm/events/llc_occupancy ]; then
	echo "Skip: no RDT occupancy monitoring"
	exit 2
fi
if [ "$(id -u)" != 0 ]; then
	echo "Skip: not root"
	exit 2
fi

trap '[ -z "$group" ] || rmdir "$group"' EXIT

# expect WHAT REGEX PERF_ARGUMENT...: perf prints a line that matches.
# With ! before REGEX, it counts and prints no such line.
expect() {
	local what=$1 wanted=0 found=0 output

	shift
	if [ "$1" = '!' ]; then
		wanted=1
		shift
	fi
	output=$(perf "${@:2}" 2>&1) || [ $wanted = 0 ] || wanted=failed
	grep -Eq -- "$1" <<< "$output" || found=1
	if [ $found = $wanted ]; then
		echo "$what [Success]"
	else
		echo "$what [Failed]"
		echo "$output"
		err=1
	fi
}

if [ "$(getconf _NPROCESSORS_ONLN)" -gt 1 ]; then
	expect "Summed CPUs are merged" 'setting merge=1' stat -v -a -e $event true
fi
expect "A given merge=0 stands" ! 'setting merge' stat -v -a -e "${event%/},merge=0/" true
expect "The summary has the gauge" "^summary,[0-9]+,Bytes,$event" \
	stat -x, -I 50 --interval-count 2 --summary -a -e $event
expect "Metrics refer to others" '[0-9],% +rdt_llc_share' stat -x, -M rdt_llc_share true
expect "A leaf has no group" 'no children' stat -M rdt_llc_share_group true
expect "Sampling is refused" 'cannot be sampled' record -o /dev/null -e $event true

resctrl=$(awk '$3 == "resctrl" { print $2; exit }' /proc/mounts)
if [ -z "$resctrl" ]; then
	expect "A task group needs resctrl" 'not mounted' stat --task-group x -e $event true
else
	group=$(mktemp -d "$resctrl/mon_groups/perf-test-XXXXXX")
	expect "A task group labels its row" "^[0-9]+,Bytes,$event,${group##*/}," \
		stat -x, --task-group "${group##*/}" -e $event true
fi

exit $err
