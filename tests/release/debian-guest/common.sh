# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Sourced by the scripts that run on an installed Debian.

# part NAME COMMAND...: print the command's output under "== NAME".
part()
{
	echo "== $1"
	"${@:2}" 2>&1
}

export_metrics()
{
	local file=/run/cqmtop/cqmtop.prom

	systemctl start cqmtop
	while [ ! -s $file ] && systemctl -q is-active cqmtop; do
		sleep 1
	done
	grep -m3 '{id=' $file || journalctl -u cqmtop
}

finish()
{
	part tainted cat /proc/sys/kernel/tainted
	part end true
}
