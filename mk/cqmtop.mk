# SPDX-License-Identifier: GPL-2.0
# cqmtop, and what its tests need. See docs/cqmtop.md.

GUEST += $(B)/bin/cqmtop
bench-deps report: $(B)/bin/cqmtop

$(B)/bin/cqmtop: $(wildcard tools/cqm/*.[ch]) tools/cqm/Makefile $(PRISTINE)/Makefile | $(PACKAGES)
	$(call quick,$(@F),Building $(@F)) sh -ec 'mkdir -p $(B)/cqmtop; \
		make -j$(JOBS) -C tools/cqm srctree=$(BUILD)/linux-$(BASE)/pristine \
			OUTPUT=$(BUILD)/cqmtop/; \
		$(call publish,$(B)/cqmtop/cqmtop,$@)'

PROMETHEUS := $(addprefix $(B)/unpacked/,prometheus prometheus-node-exporter)
TEST_DEPS += $(PROMETHEUS)

$(PROMETHEUS): | $(PACKAGES)
	$(call quick,fetch-$(@F),Getting $(@F)) scripts/fetch $(@F) $@
