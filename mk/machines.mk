# SPDX-License-Identifier: GPL-2.0
# The tests in tests/machines/, which link the selftests' library.

TEST_DEPS += $(patsubst tests/%.c,$(B)/%,$(wildcard tests/machines/*_test.c))

$(B)/machines/%_test: tests/machines/%_test.c tests/machines/emulated.h emulator/channel.h \
		$(SELFTEST_LIB) $(SELFTEST_HDR) | $(B)/.selftests
	@mkdir -p $(@D)
	$(call quick,machines-$*,Building machines/$(@F)) $(CC) -O2 -g -Wall -D_GNU_SOURCE -pthread \
		-Iemulator -I$(SELFTESTS) -I$(PRISTINE)/tools/testing/selftests \
		-static -o $@ $< $(B)/selftests-tree/obj/libcqm.a
