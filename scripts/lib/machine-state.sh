# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Sourced by scripts/report: what the selftests change on a machine, and putting it back.
# They do that themselves, unless they are interrupted.

resctrl=/sys/fs/resctrl
info=$resctrl/info/L3_MON
cgroup_v1=/run/cqm-cgroup-v1
declare -A saved
saved_in_order=()
loaded_msr=false
resctrl_is_ours=false

is_module()
{
	[ -e /sys/module/intel_cqm/initstate ]
}

had_module=false
if is_module; then
	had_module=true
fi

# It is busy for as long as another program, such as a monitoring daemon, looks into it.
unmount_resctrl()
{
	for _ in {1..100}; do
		umount $resctrl 2>/dev/null && return 0
		sleep 0.1
	done
	umount $resctrl
}

# save FILE...: of those that can be read, which some of resctrl's can in one mode only.
# Of a list of choices, keep the one in brackets.
save()
{
	local file text chosen

	for file; do
		text=$(cat "$file" 2>/dev/null) || continue
		chosen=$(sed -n 's/^\[\(.*\)\]$/\1/p' <<<"$text")
		saved[$file]=${chosen:-$text}
		saved_in_order+=("$file")
	done
}

save_state()
{
	save /sys/devices/system/cpu/cpu[0-9]*/online /proc/sys/kernel/perf_event_paranoid \
	     /sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs \
	     /sys/devices/intel_cqm/bandwidth_counters /sys/fs/cgroup/perf_event.cqm_{monitor,subtree}

	if [ ! -e /dev/cpu/0/msr ] && modprobe -q msr 2>/dev/null; then
		loaded_msr=true
	fi

	# The module needs no resctrl, and the kernel may have none.
	if [ ! -d $resctrl/info ] && grep -qw resctrl /proc/filesystems; then
		resctrl_is_ours=true
		mount -t resctrl resctrl $resctrl
		# These outlive the mount. The mode goes first, as a change of it resets the next two.
		save $info/mbm_assign_mode $info/mbm_assign_on_mkdir $info/event_configs/*/event_filter \
		     $info/max_threshold_occupancy
		unmount_resctrl
	fi
}

# with_resctrl COMMAND...: run it while resctrl is mounted.
with_resctrl()
{
	local status=0

	$resctrl_is_ours && mount -t resctrl resctrl $resctrl
	"$@" || status=$?
	$resctrl_is_ours && unmount_resctrl
	return $status
}

write_back()
{
	local file

	for file in "${saved_in_order[@]}"; do
		[ ! -e "$file" ] || [ "$(<"$file")" = "${saved[$file]}" ] ||
			echo "${saved[$file]}" >"$file" || echo "Could not restore $file" >&2
	done
}

remove_test_cgroups()
{
	find "$1" -mindepth 1 -depth -type d -path "$1/cqm-*" -delete
}

# An unmount ends the hierarchy only once its removed cgroups have been freed.
leave_cgroup_v1()
{
	[ -d $cgroup_v1 ] || return 0
	for _ in {1..20}; do
		mountpoint -q $cgroup_v1 || mount -t cgroup -o perf_event cgroup $cgroup_v1
		remove_test_cgroups $cgroup_v1
		umount -l $cgroup_v1
		sleep 0.5
		$had_cgroup_v1 || ! grep -q perf_event /proc/self/cgroup && break
	done
	rmdir $cgroup_v1
}

had_cgroup_v1=false
if grep -q perf_event /proc/self/cgroup; then
	had_cgroup_v1=true
fi

# No test is running any more. Call it after `set +e`, so that every step is tried.
restore_state()
{
	leave_cgroup_v1
	remove_test_cgroups /sys/fs/cgroup
	rmdir $resctrl/mon_groups/cqm-report-* 2>/dev/null
	if $resctrl_is_ours && [ -d $resctrl/info ]; then
		unmount_resctrl
	fi
	if is_module && ! $had_module; then
		# The killed tests' events take a moment to go.
		for _ in {1..100}; do
			[ "$(</sys/module/intel_cqm/refcnt)" != 0 ] || break
			sleep 0.1
		done
		rmmod intel_cqm
	fi
	with_resctrl write_back
	if $loaded_msr; then
		modprobe -r msr
	fi
}
