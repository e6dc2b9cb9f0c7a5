# SPDX-License-Identifier: GPL-2.0
obj-y					+= cell.o count.o handover.o protect.o range.o scan.o
obj-y					+= domain.o supply.o
obj-y					+= group.o monitor.o tag.o worker.o
obj-y					+= event.o hotplug.o pmu.o sample.o sysfs.o team.o
obj-y					+= tolerance.o
obj-$(CONFIG_CGROUP_PERF)		+= cgroup.o keeper.o
obj-$(CONFIG_CGROUP_PERF)		+= cgroup_files.o
obj-$(CONFIG_INTEL_RDT_M_KUNIT_TEST)	+= cell_test.o handover_test.o test_rig.o
