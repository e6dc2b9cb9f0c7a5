# SPDX-License-Identifier: GPL-2.0
# Programs for tests/clients/.

GUEST += $(B)/bin/cgroup_bandwidth $(B)/clients/firmware.bin

$(B)/bin/cgroup_bandwidth: samples/cqm/cgroup_bandwidth.c
	$(call program)

GUEST += $(B)/bin/neighbour

# Its functions are to be seen in a profile.
$(B)/bin/neighbour: tests/clients/neighbour.c
	$(call program,-fno-inline)

$(B)/clients/firmware.o: tests/clients/firmware.S
	@mkdir -p $(@D)
	@$(CC) -c -o $@ $<

$(B)/clients/firmware.bin: $(B)/clients/firmware.o
	@objcopy -O binary -j .text $< $@
