# SPDX-License-Identifier: GPL-2.0
# The tests in tests/module/, which build on those of tests/driver/.

MODULE_TESTS := $(patsubst tests/module/%.c,$(B)/module-tests/%,$(wildcard tests/module/*.c))

TEST_DEPS += $(MODULE_TESTS)

$(MODULE_TESTS): $(B)/module-tests/%: tests/module/%.c tests/module/module.h shim/module/device.h \
		$(wildcard tests/driver/*.[ch]) emulator/channel.h $(SELFTEST_LIB) $(SELFTEST_HDR) \
		| $(B)/.selftests
	@mkdir -p $(@D)
	$(call quick,module-tests-$*,Building module-tests/$*) $(CC) -O2 -g -Wall -D_GNU_SOURCE \
		-pthread -Iemulator -Itests/driver -iquote shim/module -I$(SELFTESTS) \
		-I$(PRISTINE)/tools/testing/selftests -static -o $@ $< $(EXTRA_SOURCES) \
		$(B)/selftests-tree/obj/libcqm.a -lm

$(B)/module-tests/crowd_test: private EXTRA_SOURCES := tests/driver/crowd.c tests/driver/perf_stat.c

# The guests' patched kernels take no modules, so build it as for one, against Debian's headers.
$(B)/module-tests/as-for-patched/intel_cqm.ko: $(B)/linux-6.1/debian/vmlinux shim/module/Kbuild \
		shim/module/patched.c
	$(call quick,module-as-for-patched,Building the module as for a patched kernel) \
		scripts/build-module $(B)/linux-6.1/debian/kbuild $(@D) CONFIG_INTEL_RDT_M=y

TEST_DEPS += $(B)/module-tests/as-for-patched/intel_cqm.ko
