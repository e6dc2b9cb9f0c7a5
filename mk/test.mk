# SPDX-License-Identifier: GPL-2.0
# Tests and checks. See docs/testing.md.

UNUSUAL := $(patsubst configs/unusual/%.config,check-config-%,$(wildcard configs/unusual/*.config))
LINTERS := $(addprefix lint-,shell python style kernel module layers manual)

.PHONY: test test-large test-upstream coverage report lint lint-packages $(LINTERS) check-configs $(UNUSUAL)

test: | $(PACKAGES) ## Run the tests [ONLY='GLOB...'] [EXCEPT='GLOB...'] [LINUX=VERSION] [KERNEL=debug]
	@set -f; scripts/run-tests --except $$EXCEPT $(LINUX_OPTION) --kernel $(KERNEL) -- $$ONLY

test-large: | $(PACKAGES) ## Test on the large machines, and try `make report` on each machine [ONLY='GLOB...']
	@set -f; scripts/run-tests --plans tests/plans/large -- $$ONLY

UPSTREAM := $(addprefix $(B)/upstream/,mmap remove_on_exec sigtrap_threads watermark_signal)

$(UPSTREAM) &: $(PRISTINE)/Makefile
	@mkdir -p $(B)/upstream
	$(call quick,upstream,Building the perf_events selftests) \
		make -C $(PRISTINE)/tools/testing/selftests/perf_events OUTPUT=$(BUILD)/upstream

test-upstream: $(UPSTREAM) ## Compare perf's tests and the perf_events selftests with the stock kernel [LINUX=VERSION]
	@tests/upstream/run --linux $(LINUX) $(UPSTREAM)

# Both versions have the same driver, but 6.12 lacks AMD's mbm_event mode, so it cannot run it all.
coverage: | $(PACKAGES) ## Test on the debug kernel of Linux 7.3, and fail under 90% of the driver's lines
	@rm -rf $(B)/coverage
	@scripts/run-tests --linux 7.3 --plans tests/plans/coverage --coverage $(B)/coverage '*'
	@scripts/coverage $(B)/linux-7.3/tree/obj-debug $(B)/coverage

$(B)/bin/cqm_experiments: $(wildcard tests/report/*.[ch]) $(SELFTEST_LIB) $(SELFTEST_HDR)
	$(call program)

TEST_DEPS += $(B)/bin/cqm_experiments

# A patched kernel gets the patched perf. Any other gets the module, unless that is loaded already.
REPORT_NEEDS := $(if $(wildcard /sys/module/intel_cqm/initstate),, \
	$(if $(wildcard /sys/devices/intel_cqm),$(B)/linux-$(BASE)/bin/perf,module))

report: $(REPORT_NEEDS) $(B)/.selftests $(addprefix $(B)/bin/,cqm_bench cqm_experiments) ## Test this machine's own RDT, and write cqm-report.txt
	@scripts/install-packages packages/on-demand/report.txt
	@$(if $(filter 0,$(shell id -u)),,sudo) scripts/report

lint: $(LINTERS) ## Run checkpatch, sparse, W=1, the layer check, shellcheck, flake8, mypy and Sphinx

lint-packages: | $(PACKAGES)
	@scripts/install-packages packages/on-demand/lint.txt

lint-kernel lint-layers: $(B)/linux-$(LINUX)/patched/bzImage
lint-module: $(B)/linux-6.12/debian/vmlinux
$(LINTERS): lint-%: lint-packages | $(B)/linux-$(LINUX)/pristine/Makefile
	$(call quick,$@,Linting: $*) scripts/lint $* $(LINUX)

check-configs: $(UNUSUAL) ## Compile what we touch under each of configs/unusual/ [LINK=1]

$(UNUSUAL): check-config-%: $(B)/linux-$(LINUX)/patched/bzImage
	$(call step,$@,Compiling with $*) scripts/check-config $(LINUX) $*
