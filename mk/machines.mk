# SPDX-License-Identifier: GPL-2.0
# The tests in tests/machines/, which link the selftests' library.

TEST_DEPS += $(patsubst tests/%.c,$(B)/%,$(wildcard tests/machines/*_test.c))

MACHINES_LIB := $(filter-out %_test.c,$(wildcard tests/machines/*.[ch]))

$(B)/machines/%_test: tests/machines/%_test.c $(MACHINES_LIB) emulator/channel.h \
		$(SELFTEST_LIB) $(SELFTEST_HDR) | $(B)/.selftests
	@mkdir -p $(@D)
	$(call quick,machines-$*,Building machines/$(@F)) $(CC) -O2 -g -Wall -D_GNU_SOURCE -pthread \
		-Iemulator -I$(SELFTESTS) -I$(PRISTINE)/tools/testing/selftests \
		-static -o $@ $(filter tests/%.c,$^) $(B)/selftests-tree/obj/libcqm.a
