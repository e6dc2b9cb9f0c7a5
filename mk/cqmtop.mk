# SPDX-License-Identifier: GPL-2.0
# cqmtop, and what its tests need. See docs/cqmtop.md.

GUEST += $(B)/bin/cqmtop
bench-deps: $(B)/bin/cqmtop

$(B)/bin/cqmtop: $(wildcard tools/cqm/*.[ch]) tools/cqm/Makefile $(PRISTINE)/Makefile | $(PACKAGES)
	$(call quick,$(@F),Building $(@F)) sh -ec 'mkdir -p $(B)/cqmtop; \
		make -j$(JOBS) -C tools/cqm srctree=$(BUILD)/linux-$(BASE)/pristine \
			OUTPUT=$(BUILD)/cqmtop/; \
		$(call publish,$(B)/cqmtop/cqmtop,$@)'

PROMETHEUS := $(addprefix $(B)/unpacked/,prometheus prometheus-node-exporter)
TEST_DEPS += $(PROMETHEUS)

$(PROMETHEUS): | $(PACKAGES)
	$(call quick,fetch-$(@F),Getting $(@F)) scripts/fetch $(@F) $@

# Unpacked, as Debian's containerd would start on the host. Debian has no kubelet.
KUBELET ?= $(B)/unpacked/kubernetes/bin/kubelet

$(B)/unpacked/containerd/usr/bin/containerd:
	$(call quick,fetch-containerd,Getting containerd and runc) sh -ec 'dir=$(B)/unpacked/containerd; \
		mkdir -p $$dir; cd $$dir; apt-get download runc containerd; \
		dpkg-deb --extract runc_*.deb .; dpkg-deb --extract containerd_*.deb .'

$(B)/unpacked/kubernetes/bin/kubelet:
	@command -v micromamba >/dev/null || \
		{ echo 'Install micromamba to get a kubelet, or give KUBELET=FILE.' >&2; exit 1; }
	$(call quick,fetch-kubelet,Getting the kubelet) micromamba create --yes --override-channels \
		--channel conda-forge --prefix $(BUILD)/unpacked/kubernetes kubernetes-node=1.34

.PHONY: test-kubelet
test-kubelet: $(KUBELET) $(B)/unpacked/containerd/usr/bin/containerd ## Check cqmtop's names, figures and DaemonSet under a real kubelet [KUBELET=FILE]
	@scripts/vm --linux $(LINUX) --cpus 4 --timeout 1800 -- env KUBELET=$(abspath $(KUBELET)) \
		python3 -m tests.cqmtop.kubelet
