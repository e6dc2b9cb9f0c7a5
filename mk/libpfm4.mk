# SPDX-License-Identifier: GPL-2.0
# libpfm4 with our patches and the files of libpfm4/, in build/libpfm4/.

LIBPFM4 := $(B)/libpfm4
LIBPFM4_PATCHES := $(sort $(wildcard patches/libpfm4/*.patch))

TEST_DEPS += $(B)/.libpfm4

# Start afresh each time: the download is cached, and so is the compiler's work.
$(B)/.libpfm4: $(call files,libpfm4/* patches/libpfm4) | $(PACKAGES)
	$(call step,libpfm4,Building libpfm4) sh -ec 'rm -rf $@ $(LIBPFM4); \
		scripts/fetch libpfm4 $(LIBPFM4); \
		cat $(LIBPFM4_PATCHES) | patch -p1 -d $(LIBPFM4); \
		cp -R libpfm4/. $(LIBPFM4); \
		for dir in lib tests examples; do \
			make -j$(JOBS) -C $(LIBPFM4)/$$dir TOPDIR=.. DBG=-Wall; \
		done; \
		touch $@'

.PHONY: libpfm4
libpfm4: $(B)/.libpfm4 ## Build libpfm4 with the intel_cqm events into build/libpfm4/
