# SPDX-License-Identifier: GPL-2.0
obj-y					+= cell.o count.o domain.o supply.o
obj-y					+= group.o monitor.o tag.o worker.o
obj-y					+= event.o hotplug.o pmu.o sample.o sysfs.o team.o
obj-$(CONFIG_CGROUP_PERF)		+= cgroup.o
obj-$(CONFIG_CGROUP_PERF)		+= cgroup_files.o
obj-$(CONFIG_INTEL_RDT_M_KUNIT_TEST)	+= cell_test.o
