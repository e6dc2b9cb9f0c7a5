# SPDX-License-Identifier: GPL-2.0
ccflags-y := -I$(src)

table-y		+= assigned.o cell.o count.o key.o member.o range.o seat.o
table-y		+= balance.o choose.o drain.o reassign.o scan.o stock.o
table-$(CONFIG_INTEL_RDT_M_KUNIT_TEST) += cell_test.o crowd_test.o test_rig.o
machine-y	+= base.o domain.o quirks.o supply.o
monitor-y	+= monitor.o tag.o worker.o
event-y		+= event.o open.o sample.o set.o tolerance.o
event-$(CONFIG_CGROUP_PERF) += kept.o
event-$(CONFIG_CGROUP_PERF) += stat.o

obj-y		+= intel_cqm.o
intel_cqm-y	+= $(foreach layer,table machine monitor event,$(addprefix $(layer)/,$($(layer)-y)))
intel_cqm-y	+= hotplug.o links.o pmu.o resctrl_ops.o sysfs.o
intel_cqm-$(CONFIG_CGROUP_PERF) += cgroup_files.o
intel_cqm-$(CONFIG_INTEL_RDT_M_KUNIT_TEST) += pmu_test.o
