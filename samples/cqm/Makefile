# SPDX-License-Identifier: GPL-2.0

userprogs-always-y += cgroup_bandwidth

userccflags += -I usr/include
