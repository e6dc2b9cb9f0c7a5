# SPDX-License-Identifier: GPL-2.0
# The stress tests. See docs/stress.md.

$(B)/bin/cqm_stress: $(wildcard tests/stress/*.[ch]) $(wildcard tests/driver/crowd.[ch]) \
		emulator/channel.h $(SELFTEST_LIB) $(SELFTEST_HDR)
	$(call program,-Iemulator -Itests/driver)

GUEST += $(B)/bin/cqm_stress

.PHONY: stress
stress: ## Churn, fuzz and inject faults on the debug kernel [SEED=N] [DURATION=SECONDS] [LINUX=VERSION]
	@tests/stress/run --linux=$(LINUX) \
		$${SEED:+--seed="$$SEED"} $${DURATION:+--duration="$$DURATION"}
