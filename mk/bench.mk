# SPDX-License-Identifier: GPL-2.0
# The benchmark. See docs/performance.md.

$(B)/bin/cqm_bench: $(filter-out bench/profiler.c,$(wildcard bench/*.[ch])) emulator/channel.h \
		$(SELFTEST_LIB) $(SELFTEST_HDR)
	$(call program,-Iemulator)

$(B)/bin/profiler.so: bench/profiler.c bench/marker.h $(B)/bin/qemu-system-x86_64
	$(call program,-shared -fPIC -isystem $(B)/qemu/src/include/qemu)

GUEST += $(B)/bin/cqm_bench

.PHONY: bench bench-deps
bench-deps: emulator-deps $(B)/bin/cqm_bench $(B)/bin/profiler.so $(B)/linux-$(LINUX)/bin/perf \
	$(foreach kernel,stock patched large,$(B)/linux-$(LINUX)/$(kernel)/bzImage) \
	$(B)/linux-$(LINUX)/debian/intel_cqm.ko

bench: ## Measure the driver beside resctrl and the perf core, in guest instructions [LINUX=VERSION]
	@bench/run --linux=$(LINUX)
