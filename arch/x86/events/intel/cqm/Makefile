# SPDX-License-Identifier: GPL-2.0
obj-y					+= assigned.o cell.o count.o key.o member.o range.o seat.o
obj-y					+= balance.o choose.o drain.o reassign.o scan.o stock.o
obj-y					+= base.o domain.o monitor.o quirks.o supply.o tag.o worker.o
obj-y					+= event.o sample.o set.o tolerance.o
obj-y					+= hotplug.o links.o pmu.o resctrl_ops.o sysfs.o
obj-$(CONFIG_CGROUP_PERF)		+= kept.o
obj-$(CONFIG_CGROUP_PERF)		+= cgroup_files.o
obj-$(CONFIG_INTEL_RDT_M_KUNIT_TEST)	+= cell_test.o crowd_test.o pmu_test.o test_rig.o

# For define_trace.h to find trace.h
CFLAGS_stock.o = -I$(src)
