# SPDX-License-Identifier: GPL-2.0
# What leaves the project: the mailed series and the Debian packages.

.PHONY: series check-series apply deb deb-perf dkms test-deb test-dkms

DEB_DIR := $(B)/deb
DKMS_DIR := $(B)/dkms

series: | $(PACKAGES) $(B)/linux-$(LINUX)/pristine/Makefile ## Write the patches and a cover letter into build/series/VERSION/
	@scripts/series write --linux $(LINUX) $(B)/series/$(LINUX)

check-series: $(B)/linux-$(LINUX)/patched/bzImage ## Apply, compile and lint the series patch by patch
	$(call step,check-series-$(LINUX),Checking the series for Linux $(LINUX)) \
		scripts/check-series $(LINUX)
	@echo 'The series applies, compiles at each patch, equals the tested tree and passes checkpatch.'

apply: ## Apply the series to your own tree, LINUX_SRC=DIR
	$(if $(LINUX_SRC),,$(error Name your kernel tree: make apply LINUX_SRC=DIR))
	@scripts/series apply $(LINUX_OPTION) -- "$$LINUX_SRC"

dkms: | $(COMPILER) ## Build the module's DKMS package and cqmtop's into build/dkms/
	@scripts/install-packages packages/cqmtop.txt
	$(call quick,package-module,Packaging the module) scripts/build-package $(DKMS_DIR) intel-cqm-dkms
	$(call quick,package-cqmtop,Packaging cqmtop) scripts/build-package $(DKMS_DIR) cqmtop
	@echo "To install them: sudo apt install linux-headers-$$(uname -r) $(if $(filter /%,$(DKMS_DIR)),,./)$(DKMS_DIR)/*.deb"

deb-perf: | $(PACKAGES) $(B)/linux-$(LINUX)/pristine/Makefile ## Build the patched perf's package alone, into build/deb/
	@scripts/install-packages packages/on-demand/deb-perf.txt
	$(call step,package-perf-$(LINUX),Packaging perf $(LINUX)) \
		scripts/build-package $(DEB_DIR) perf-cqm $(LINUX)

deb: | $(PACKAGES) $(B)/linux-$(LINUX)/pristine/Makefile ## Build kernel, perf and cqmtop packages into build/deb/ [CONFIG=FILE] [MODULES=FILE]
	@scripts/install-packages packages/on-demand/deb.txt
	$(call step,deb-$(LINUX),Packaging Linux $(LINUX)) \
		scripts/build-deb $(LINUX) $(DEB_DIR) "$$CONFIG" "$$MODULES"
	@$(MAKE) deb-perf
	$(call quick,package-cqmtop,Packaging cqmtop) scripts/build-package $(DEB_DIR) cqmtop
	@ls $(DEB_DIR)/*.deb

test-deb: emulator-deps $(B)/.selftests ## Build the packages from Debian's configuration, install and boot them [ALL_MODULES=1]
	@scripts/install-packages packages/on-demand/test-deb.txt
	@LINUX=$(LINUX) /usr/bin/python3 -S -m tests.release.debian

test-dkms: emulator-deps $(B)/.selftests ## Install the module's packages on a new Debian, use them on two kernels, and remove them
	@scripts/install-packages packages/on-demand/test-deb.txt
	@/usr/bin/python3 -S -m tests.release.dkms
