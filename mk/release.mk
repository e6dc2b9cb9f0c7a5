# SPDX-License-Identifier: GPL-2.0
# What leaves the project: the mailed series and the Debian packages.

.PHONY: series check-series apply deb test-deb

DEB_DIR := $(B)/deb

series: | $(B)/linux-$(LINUX)/pristine/Makefile ## Write the patches and a cover letter into build/series/VERSION/
	@scripts/series write --linux $(LINUX) $(B)/series/$(LINUX)

check-series: $(B)/linux-$(LINUX)/patched/bzImage ## Apply, compile and lint the series patch by patch
	$(call step,check-series-$(LINUX),Checking the series for Linux $(LINUX)) \
		scripts/check-series $(LINUX)
	@echo 'The series applies, compiles at each patch, equals the tested tree and passes checkpatch.'

apply: ## Apply the series to your own tree, LINUX_SRC=DIR
	$(if $(LINUX_SRC),,$(error Name your kernel tree: make apply LINUX_SRC=DIR))
	@scripts/series apply $(LINUX_OPTION) -- "$$LINUX_SRC"

deb: | $(B)/linux-$(LINUX)/pristine/Makefile ## Build kernel, perf and cqmtop packages into build/deb/ [CONFIG=FILE] [MODULES=FILE]
	@scripts/install-packages packages/on-demand/deb.txt
	$(call step,deb-$(LINUX),Building the packages of Linux $(LINUX)) \
		scripts/build-deb $(LINUX) $(DEB_DIR) "$$CONFIG" "$$MODULES"
	@ls $(DEB_DIR)/*.deb

test-deb: emulator-deps $(B)/.selftests ## Build the packages from Debian's configuration, install and boot them [ALL_MODULES=1]
	@scripts/install-packages packages/on-demand/test-deb.txt
	@LINUX=$(LINUX) /usr/bin/python3 -S -m tests.release.debian
