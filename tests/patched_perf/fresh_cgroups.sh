#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# On a cgroup2 mount whose root has never had a controller enabled, perf names the cause and a
# cure that works. This needs a guest that was booted with fresh_cgroups=1.

check()
{
	if [ "$1" = 0 ]; then
		echo "ok - $2"
	else
		echo "$output" | sed 's/^/# /'
		echo "not ok - $2"
	fi
}

echo 1..3
mkdir /sys/fs/cgroup/web

for event in cs intel_cqm/total_bytes/; do
	output=$(perf stat -e "$event" -a -G web true 2>&1)
	echo "$output" | grep -q 'has no perf_event controller'
	check $? "$event is refused with the cause"
done

sh -c "$(echo "$output" | grep 'echo .*cgroup.subtree_control')"
output=$(perf stat -x , -e "$event" -a -G web true 2>&1)
echo "$output" | grep -q "^0,Bytes,$event,web,"
check $? "the command that perf gives is the cure"
