# SPDX-License-Identifier: GPL-2.0
# The tests in tests/driver/, which link the selftests' library.

TEST_DEPS += $(patsubst tests/%.c,$(B)/%,$(wildcard tests/driver/*_test.c))

DRIVER_TESTS_LIB := $(filter-out %_test.c,$(wildcard tests/driver/*.[ch]))

$(B)/driver/%_test: tests/driver/%_test.c $(DRIVER_TESTS_LIB) emulator/channel.h \
		$(SELFTEST_LIB) $(SELFTEST_HDR) | $(B)/.selftests
	@mkdir -p $(@D)
	$(call quick,driver-$*,Building driver/$(@F)) $(CC) -O2 -g -Wall -D_GNU_SOURCE -pthread \
		-Iemulator -I$(SELFTESTS) -I$(PRISTINE)/tools/testing/selftests \
		-static -o $@ $(filter tests/%.c,$^) $(B)/selftests-tree/obj/libcqm.a -lm
