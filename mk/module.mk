# SPDX-License-Identifier: GPL-2.0
# The driver as a module for unpatched kernels. See docs/building.md.

MODULE_SOURCE := $(call files,shim/module arch/x86/events/intel/cqm include)

.PRECIOUS: $(B)/linux-%/debian/vmlinux $(B)/linux-%/stock-debug/bzImage

$(B)/linux-%/debian/vmlinux: | $(PACKAGES)
	$(call quick,debian-$*,Getting the Linux $* of Debian) scripts/unpack-debian $*

$(B)/linux-%/debian/intel_cqm.ko: $(B)/linux-%/debian/vmlinux $(MODULE_SOURCE)
	$(call quick,module-$*-debian,Building the module for Linux $* (debian)) \
		scripts/build-module $(@D)/kbuild $(@D)

$(B)/linux-%/stock-debug/intel_cqm.ko: $(B)/linux-%/stock-debug/bzImage $(MODULE_SOURCE)
	$(call quick,module-$*-stock-debug,Building the module for Linux $* (stock-debug)) \
		scripts/build-module $(B)/linux-$*/pristine/obj-stock-debug $(@D)

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module: export KDIR := $(KDIR)
module: | $(COMPILER) ## Build build/module/intel_cqm.ko for the running kernel [KDIR=HEADERS]
	$(call quick,module,Building the module) scripts/build-module "$$KDIR" $(B)/module
	@echo 'To load it: sudo insmod $(B)/module/intel_cqm.ko'
