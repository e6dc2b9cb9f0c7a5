# SPDX-License-Identifier: GPL-2.0

.PHONY: test

test: | $(PACKAGES) ## Run the tests [ONLY='GLOB...'] [LINUX=VERSION] [KERNEL=debug]
	@set -f; scripts/run-tests $(if $(filter file,$(origin LINUX)),,--linux $(LINUX)) \
		--kernel $(KERNEL) -- $$ONLY
