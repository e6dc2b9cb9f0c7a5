# SPDX-License-Identifier: GPL-2.0
# Builds the kernels, the tools and the emulator under build/. See docs/building.md.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all

VERSIONS := 6.12 7.3
# The version that supplies the guest's perf and the selftests' harness
BASE := 6.12
LINUX ?= $(BASE)
KERNEL ?= patched
JOBS ?= $(shell nproc)
CFLAGS ?= -O2 -g -Wall -Wextra -Wno-unused-parameter

ifneq ($(words $(LINUX)) $(filter $(VERSIONS),$(LINUX)),1 $(LINUX))
$(error LINUX must be one of: $(VERSIONS))
endif

# For the scripts that choose a version themselves unless the user has
LINUX_OPTION := $(if $(filter file,$(origin LINUX)),,--linux $(LINUX))

B := build
ifeq ($(wildcard $(B)/logs),)
$(shell scripts/build-dir)
$(if $(filter 0,$(.SHELLSTATUS)),,$(error Cannot create $(B)/))
endif

export JOBS
export BUILD := $(realpath $(B))
export CQM_ROOT := $(CURDIR)

TREE := $(B)/linux-$(LINUX)/tree
PRISTINE := $(B)/linux-$(BASE)/pristine
PACKAGES := $(B)/.packages
# A few of those, for the targets that run on somebody's server
COMPILER := $(B)/.compiler
SELFTESTS := tools/testing/selftests/cqm
SELFTEST_LIB := $(wildcard $(SELFTESTS)/lib/*.c)
SELFTEST_HDR := $(wildcard $(SELFTESTS)/lib/*.h) $(PRISTINE)/Makefile

# $(call step,LOG,TEXT) COMMAND: a progress line and a log. Steps run one at a time.
step = @scripts/step .lock $@ $(1) '$(2)'
# The same for a short command, which need not wait for the other steps
quick = @scripts/step logs/.$(1).lock $@ $(1) '$(2)'
# $(call publish,FROM,TO): replace TO in one move
publish = mkdir -p $(dir $(2)) && cp $(1) $(2).$$$$ && mv $(2).$$$$ $(2)
# $(call program,FLAGS): build $@ from the C files among the prerequisites
program = $(call quick,$(@F),Building $(@F)) sh -c '$(CC) $(CFLAGS) -D_GNU_SOURCE -pthread \
	-I$(SELFTESTS) -I$(PRISTINE)/tools/testing/selftests -o $@.new $(filter %.c,$^) $(1) && \
	mv $@.new $@'
# $(call files,DIRS): their files, and the folders too, whose dates show a removal
files = $(if $(wildcard $(1)),$(shell find $(wildcard $(1)) -name __pycache__ -prune -o \
	! -name '.*' ! -name '*[~ \#]*' -print))

# The fragments in mk/ add to these.
# What any guest needs to boot:
EMULATOR := $(B)/guest/init
# The programs that a guest finds built:
GUEST := $(B)/.selftests
# The same, unless the guest runs the module, and so Debian's perf:
GUEST_PERF := $(B)/linux-$(BASE)/bin/perf $(wildcard $(B)/linux-$(LINUX)/bin/perf)
# What only the tests need:
TEST_DEPS :=

$(COMPILER): packages/compiler.txt
$(PACKAGES): $(wildcard packages/*.txt)
$(COMPILER) $(PACKAGES):
	@flock $(PACKAGES).lock scripts/install-packages $^
	@touch $@

# LINUX_SRC stands for the version that LINUX names.
$(B)/linux-%/pristine/Makefile: | $(COMPILER)
	$(call quick,fetch-linux-$*,Getting Linux $*) env $(if $(filter $*,$(LINUX)),,LINUX_SRC=) \
		scripts/fetch linux-$* $(@D)

define linux_rules
$(B)/linux-$(1)/stock/bzImage: configs/base.config
$(B)/linux-$(1)/stock-debug/bzImage: configs/base.config configs/debug.config configs/modules.config
$(B)/linux-$(1)/debug/bzImage: configs/debug.config
$(B)/linux-$(1)/large/bzImage: configs/large.config
$(foreach flavour,patched debug large,$(B)/linux-$(1)/$(flavour)/bzImage): \
	configs/base.config configs/patched.config $(call files,arch include shim/common shim/linux-$(1)) \
	$(wildcard patches/linux-$(1)/0[0-4]*.patch)

$(B)/linux-$(1)/%/bzImage: | $(PACKAGES) $(B)/linux-$(1)/pristine/Makefile
	$$(call step,linux-$(1)-$$*,Building Linux $(1) ($$*)) scripts/build-kernel $(1) $$*

$(B)/linux-$(1)/bin/perf: $(call files,tools/perf) $(wildcard patches/linux-$(1)/07*.patch) \
		| $(PACKAGES) $(B)/linux-$(1)/pristine/Makefile
	$$(call step,perf-$(1),Building perf $(1)) scripts/build-perf $(1)

.SECONDARY: $(B)/linux-$(1)/pristine/Makefile
endef
$(foreach version,$(VERSIONS),$(eval $(call linux_rules,$(version))))

$(B)/.selftests: $(call files,$(SELFTESTS)) | $(PRISTINE)/Makefile
	$(call quick,selftests,Building the selftests) scripts/build-selftests $(PRISTINE)

$(B)/guest/init: scripts/guest/init.c | $(PACKAGES)
	@mkdir -p $(@D)
	$(call program,-static -s)

include $(sort $(wildcard mk/*.mk))

.PHONY: all emulator-deps guest-deps guest-perf test-deps kernel perf selftests tree export clean help

all: emulator-deps $(B)/linux-$(LINUX)/patched/bzImage guest-deps guest-perf ## Build the kernel, perf, the selftests and QEMU

kernel perf tree export: | $(PACKAGES)

emulator-deps: $(EMULATOR)
guest-deps: $(GUEST)
guest-perf: $(GUEST_PERF)
test-deps: $(EMULATOR) $(GUEST) $(GUEST_PERF) $(TEST_DEPS)

kernel: | $(B)/linux-$(LINUX)/pristine/Makefile ## Build KERNEL=patched|debug|large|stock|stock-debug, with any edits made in the tree
	$(if $(filter patched debug large stock stock-debug,$(KERNEL)),, \
		$(error KERNEL must be patched, debug, large, stock or stock-debug))
	$(call step,linux-$(LINUX)-$(KERNEL),Building Linux $(LINUX) ($(KERNEL))) \
		scripts/build-kernel $(LINUX) $(KERNEL)

perf: | $(B)/linux-$(LINUX)/pristine/Makefile ## Build the patched perf, with any edits made in the tree
	$(call step,perf-$(LINUX),Building perf $(LINUX)) scripts/build-perf $(LINUX)

selftests: $(B)/.selftests ## Build the kselftests into build/selftests/

tree: | $(B)/linux-$(LINUX)/pristine/Makefile ## Lay our files and patches over build/linux-VERSION/tree
	@scripts/tree sync $(LINUX)

export: | $(B)/linux-$(LINUX)/pristine/Makefile ## Save the edits made in that tree [PATCH=NNNN-topic.patch]
	@scripts/tree export $(LINUX) $${PATCH:+"$$PATCH"}

clean: ## Remove build/, but not the downloads or the compiler cache
	rm -rf -- "$$BUILD" $(B)

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 16
	@echo
	@echo 'LINUX=6.12|7.3 chooses the kernel version.'
	@echo "LINUX_SRC=, QEMU_SRC= and LIBPFM4_SRC= name a tree or tarball to use instead of Debian's."
