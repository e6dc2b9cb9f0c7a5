# SPDX-License-Identifier: GPL-2.0

.PHONY: demo top
demo: ## Measure a process, then find a noisy neighbour, in the emulated guest
	@scripts/vm --linux $(LINUX) -- scripts/demo

top: ## Open cqmtop on a busy emulated guest, with systemd and containers
	@scripts/vm --linux $(LINUX) --cpus 4 --terminal -- \
		scripts/guest/with-systemd python3 -S -m tests.cqmtop.busy_node
