# SPDX-License-Identifier: GPL-2.0
# Deliberate breaks of the driver. See tests/mutants/README.md.

.PHONY: mutants
mutants: $(addprefix $(B)/driver/,age_test birth_test counter_test nodes_test reuse_test \
	unavailable_test)

mutants: $(EMULATOR) $(B)/linux-$(BASE)/patched/bzImage $(B)/.selftests ## Break the driver on purpose, and check that the tests notice [ONLY='GLOB...']
	$(call step,mutants,Building the broken kernel) /usr/bin/python3 -m tests.mutants.build
	@set -f; /usr/bin/python3 -m tests.mutants.run $$ONLY
