# SPDX-License-Identifier: GPL-2.0
# QEMU, the RDT model that it loads, and the model's tests

QEMU_HOOKS_H := $(B)/qemu/src/include/qemu/plugin-x86.h
MODEL := $(addprefix emulator/,access.c cache.c channel.c controller.c core_pmu.c cpuid.c machine.c \
	model.c monitor.c msr.c pmc.c) $(wildcard emulator/*.h)

$(QEMU_HOOKS_H): emulator/qemu.patch | $(PACKAGES)
	$(call quick,fetch-qemu,Getting QEMU) sh -ec 'rm -rf $(B)/qemu; \
		scripts/fetch qemu $(B)/qemu/new; patch -p1 -d $(B)/qemu/new <$<; \
		mv $(B)/qemu/new $(B)/qemu/src'

$(B)/bin/qemu-system-x86_64: emulator/build-qemu $(QEMU_HOOKS_H)
	$(call step,qemu,Building QEMU) sh -c '$< $(B)/qemu && $(call publish,$(B)/qemu/obj/$(@F),$@)'

# With the cache's functions inlined, a struct line stays in registers. Passing it through
# the stack would take a third of the emulator's time.
$(B)/bin/rdt.so: emulator/plugin.c $(MODEL) $(QEMU_HOOKS_H)
	$(call program,-shared -fPIC -fvisibility=hidden -flto -finline-limit=1000 \
		-isystem $(B)/qemu/src/include)

$(B)/bin/qemu-args: emulator/qemu-args.c emulator/cpuid.c emulator/machine.c \
		$(filter %.h,$(MODEL)) | $(PACKAGES)
	$(call program)

$(B)/bin/rdt-channel: emulator/rdt-channel.c emulator/channel.h emulator/types.h | $(PACKAGES)
	$(call program)

EMULATOR += $(addprefix $(B)/bin/,qemu-system-x86_64 rdt.so qemu-args)
GUEST += $(B)/bin/rdt-channel

MODEL_TESTS := $(patsubst tests/emulator/%.c,$(B)/bin/model_%,$(wildcard tests/emulator/*_test.c))

$(MODEL_TESTS): $(B)/bin/model_%: tests/emulator/%.c tests/emulator/rig.c tests/emulator/rig.h $(MODEL) \
		$(PRISTINE)/Makefile
	$(call program,-Iemulator -O0 -Wno-sign-compare -fsanitize=undefined -fno-sanitize-recover)

$(B)/bin/resctrl_tests: $(PRISTINE)/Makefile
	$(call quick,$(@F),Building the resctrl selftests) \
		make -C $(PRISTINE)/tools/testing/selftests/resctrl OUTPUT=$(BUILD)/bin

$(B)/bin/stall.so: tests/emulator/stall.c | $(PACKAGES)
	$(call program,-shared -fPIC)

TEST_DEPS += $(MODEL_TESTS) $(B)/bin/resctrl_tests $(B)/bin/stall.so
