# SPDX-License-Identifier: GPL-2.0

.PHONY: demo
demo: ## Measure a process, then find a noisy neighbour, in the emulated guest
	@scripts/vm --linux $(LINUX) -- scripts/demo
