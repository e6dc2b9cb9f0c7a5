// SPDX-License-Identifier: GPL-2.0
/*
 * The table of machines.
 *
 * A row has the CPUID values of the part that it names, with two exceptions.
 * The L3 has 1 MiB per way, so that a test fills it quickly, and an L2 that we
 * model shrinks by about as much. Intel's bytes per count shrink too, to an
 * eighth; otherwise resctrl's limbo threshold, the L3's size over the number of
 * RMIDs, would round down to no counts at all. granite-large has the real unit,
 * and ways of 2 MiB for that reason.
 *
 * An l2_share is the part's cores for each L3, times the KiB of an L2, over the
 * MiB of the L3. granite-large has that of the Xeon 6980P.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

#define L2_WAYS	8

static const struct machine machines[] = {
	{
		.name = "icelake",	/* Xeon 8351N */
		.family = 6, .model = 0x6a, .stepping = 6,
		.shape = { .sockets = 2, .l3s = 1, .clusters = 1, .cores = 2, .threads = 2 },
		.l2_kib = 256, .l2_share = 36 * 1280 / 54, .ways = 12,
		.rmids = 288, .scale = 73728 / 8, .mbm_bits = 32, .lists_mbm_bits = true,
		.shared_evtsel = true,
		.closids = 15, .io_ways = 0xc00, .intel_mba = true,
	}, {
		.name = "milan",	/* EPYC 7763 */
		.amd = true, .family = 0x19, .model = 0x01, .stepping = 1,
		.shape = { .sockets = 2, .l3s = 2, .clusters = 1, .cores = 1, .threads = 2 },
		.l2_kib = 256, .l2_share = 8 * 512 / 32, .ways = 16,
		.rmids = 256, .scale = 64, .mbm_bits = 44, .pool = 64,
		.closids = 16, .cdp = true, .amd_mba_bits = 11,
	}, {
		.name = "rome",		/* EPYC 7742 */
		.amd = true, .family = 0x17, .model = 0x31, .stepping = 0,
		.shape = { .sockets = 1, .l3s = 2, .clusters = 1, .cores = 2, .threads = 2 },
		.l2_kib = 512, .l2_share = 4 * 512 / 16, .ways = 16,
		.rmids = 256, .scale = 64, .mbm_bits = 44, .pool = 64,
		.closids = 16, .cdp = true, .amd_mba_bits = 11,
	}, {
		.name = "broadwell",	/* Xeon E5-2696 v4 */
		.family = 6, .model = 0x4f, .stepping = 1,
		.shape = { .sockets = 2, .l3s = 1, .clusters = 1, .cores = 2, .threads = 1 },
		.l2_kib = 256, .l2_share = 22 * 256 / 55, .inclusive = true, .ways = 20,
		.rmids = 176, .scale = 90112 / 8, .mbm_bits = 24, .mbm_erratum = true,
		.shared_evtsel = true,
		.closids = 16, .io_ways = 0xc0000, .cdp = true,
	}, {
		.name = "haswell",	/* Xeon E5-2699 v3 */
		.family = 6, .model = 0x3f, .stepping = 2,
		.shape = { .sockets = 1, .l3s = 1, .clusters = 1, .cores = 2, .threads = 2 },
		.l2_kib = 256, .l2_share = 18 * 256 / 45, .inclusive = true, .ways = 20,
		.rmids = 72, .scale = 73728 / 8,
		.shared_evtsel = true,
	}, {
		.name = "sapphire-snc",	/* Xeon w9-3475X */
		.family = 6, .model = 0x8f, .stepping = 8,
		.shape = { .sockets = 2, .l3s = 1, .clusters = 2, .cores = 2, .threads = 1 },
		.l2_kib = 256, .l2_share = 36 * 2048 / 82.5, .ways = 15,
		.rmids = 352, .scale = 90112 / 8, .mbm_bits = 32, .lists_mbm_bits = true,
		.shared_evtsel = true, .rmid_sharing = true,
		.closids = 15, .io_ways = 0x6000, .cdp = true, .intel_mba = true,
	}, {
		.name = "turin",	/* EPYC 9655 */
		.amd = true, .family = 0x1a, .model = 0x02, .stepping = 1,
		.shape = { .sockets = 1, .l3s = 2, .clusters = 1, .cores = 2, .threads = 1 },
		.l2_kib = 512, .l2_share = 8 * 1024 / 32, .ways = 16,
		.rmids = 4096, .scale = 64, .mbm_bits = 44, .lists_mbm_bits = true, .pool = 64,
		.bmec = true, .abmc = 32,
		.closids = 16, .cdp = true, .amd_mba_bits = 12, .smba = true,
		.amd_perfmon_v2 = true,
	}, {
		.name = "skylake",	/* Xeon 8180. Its erratum is SKZ4. */
		.family = 6, .model = 0x55, .stepping = 4,
		.shape = { .sockets = 2, .l3s = 1, .clusters = 1, .cores = 2, .threads = 1 },
		.l2_kib = 256, .l2_share = 28 * 1024 / 38.5, .ways = 11,
		.rmids = 224, .scale = 114688 / 8, .mbm_bits = 24, .mbm_erratum = true,
		.write_back_error = -50, .shared_evtsel = true,
		.closids = 16, .io_ways = 0x600, .cdp = true, .intel_mba = true, .imc = true,
	}, {
		.name = "cascadelake",	/* Xeon 8280 */
		.family = 6, .model = 0x55, .stepping = 7,
		.shape = { .sockets = 2, .l3s = 1, .clusters = 1, .cores = 2, .threads = 1 },
		.l2_kib = 256, .l2_share = 28 * 1024 / 38.5, .ways = 11,
		.rmids = 224, .scale = 114688 / 8, .mbm_bits = 24, .mbm_erratum = true,
		.shared_evtsel = true,
		.closids = 16, .io_ways = 0x600, .cdp = true, .intel_mba = true, .imc = true,
	}, {
		.name = "granite",	/* Xeon 658X. Its erratum is GNR12. */
		.family = 6, .model = 0xad, .stepping = 1,
		.shape = { .sockets = 1, .l3s = 1, .clusters = 1, .cores = 2, .threads = 2 },
		.l2_kib = 256, .l2_share = 24 * 2048 / 144, .ways = 16,
		.rmids = 288, .scale = 73728 / 8, .mbm_bits = 32, .lists_mbm_bits = true,
		.write_back_error = 50, .shared_evtsel = true,
		.closids = 15, .io_ways = 0xc000, .cdp = true, .intel_mba = true,
	}, {
		.name = "granite-large",	/* two of them, with 64 cores each */
		.family = 6, .model = 0xad, .stepping = 1, .large = true,
		.shape = { .sockets = 2, .l3s = 1, .clusters = 1, .cores = 64, .threads = 2 },
		.l2_kib = 512, .l2_share = 128 * 2048 / 504, .ways = 16, .way_mib = 2,
		.rmids = 288, .scale = 73728, .mbm_bits = 32, .lists_mbm_bits = true,
		.write_back_error = 50, .shared_evtsel = true,
		.closids = 15, .io_ways = 0xc000, .cdp = true, .intel_mba = true,
	}, {
		.name = "granite-socket",	/* one of those two, which needs no x2APIC */
		.family = 6, .model = 0xad, .stepping = 1, .large = true,
		.shape = { .sockets = 1, .l3s = 1, .clusters = 1, .cores = 64, .threads = 2 },
		.l2_kib = 512, .l2_share = 128 * 2048 / 504, .ways = 16, .way_mib = 2,
		.rmids = 288, .scale = 73728, .mbm_bits = 32, .lists_mbm_bits = true,
		.write_back_error = 50, .shared_evtsel = true,
		.closids = 15, .io_ways = 0xc000, .cdp = true, .intel_mba = true,
	}, {
		.name = "granite-snc",	/* nodes of 2, 2 and 1 cores; a 6980P has 43, 43 and 42 */
		.family = 6, .model = 0xad, .stepping = 1,
		.shape = { .sockets = 1, .l3s = 1, .clusters = 3, .cores = 2, .threads = 1 },
		.cpus = 5, .l2_kib = 256, .l2_share = 128 * 2048 / 504, .ways = 16,
		.rmids = 288, .scale = 73728 / 8, .mbm_bits = 32, .lists_mbm_bits = true,
		.write_back_error = 50, .shared_evtsel = true, .rmid_sharing = true,
		.closids = 15, .io_ways = 0xc000, .cdp = true, .intel_mba = true,
	}, {
		.name = "turin-large",	/* two EPYC 9175F */
		.amd = true, .family = 0x1a, .model = 0x02, .stepping = 1, .large = true,
		.shape = { .sockets = 2, .l3s = 16, .clusters = 1, .cores = 1, .threads = 2 },
		.l3_id_step = 4, .l2_kib = 512, .l2_share = 1024 / 32, .ways = 16,
		.rmids = 4096, .scale = 64, .mbm_bits = 44, .lists_mbm_bits = true, .pool = 64,
		.bmec = true, .abmc = 32,
		.closids = 16, .cdp = true, .amd_mba_bits = 12, .smba = true,
		.amd_perfmon_v2 = true,
	}, {
		.name = "cascadelake-snc",	/* in a mode that Linux does not handle */
		.family = 6, .model = 0x55, .stepping = 7,
		.shape = { .sockets = 1, .l3s = 1, .clusters = 2, .cores = 2, .threads = 1 },
		.l2_kib = 256, .l2_share = 28 * 1024 / 38.5, .ways = 11,
		.rmids = 224, .scale = 114688 / 8, .mbm_bits = 24, .mbm_erratum = true,
		.shared_evtsel = true,
	}, {
		.name = "broadwell-cod",	/* Cluster-on-Die: two L3s and nodes a socket */
		.family = 6, .model = 0x4f, .stepping = 1,
		.shape = { .sockets = 1, .l3s = 2, .clusters = 2, .cores = 1, .threads = 1 },
		.l2_kib = 256, .l2_share = 22 * 256 / 55, .inclusive = true, .ways = 20,
		.rmids = 176, .scale = 90112 / 8, .mbm_bits = 24, .mbm_erratum = true,
		.shared_evtsel = true,
	}, {
		.name = "broadwell-d",	/* the model number of a Xeon D, which cannot cluster */
		.family = 6, .model = 0x56, .stepping = 3,
		.shape = { .sockets = 1, .l3s = 1, .clusters = 1, .cores = 2, .threads = 1 },
		.l2_kib = 256, .l2_share = 8 * 256 / 12, .inclusive = true, .ways = 12,
		.rmids = 64, .scale = 32768 / 8, .mbm_bits = 24,
		.shared_evtsel = true,
	}, {
		.name = "none",		/* a virtual Ice Lake, as in a cloud */
		.family = 6, .model = 0x6a, .stepping = 6,
		.shape = { .sockets = 1, .l3s = 1, .clusters = 1, .cores = 2, .threads = 1 },
		.l2_kib = 256, .l2_share = 36 * 1280 / 54, .ways = 12,
	},
};

const struct machine *machine_at(unsigned int index)
{
	return index < ARRAY_SIZE(machines) ? &machines[index] : NULL;
}

static bool find_machine(struct machine *m, const char *name)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(machines); i++) {
		if (!strcmp(machines[i].name, name)) {
			*m = machines[i];
			return true;
		}
	}

	fprintf(stderr, "no machine is called '%s'; choose from", name);
	for (i = 0; i < ARRAY_SIZE(machines); i++)
		fprintf(stderr, " %s", machines[i].name);
	fputc('\n', stderr);
	return false;
}

static bool parse_count(const char *option, const char *text, unsigned int min, unsigned int max,
			unsigned int *count)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (*end || value < min || value > max) {
		fprintf(stderr, "%s takes a number from %u to %u, not '%s'\n",
			option, min, max, text);
		return false;
	}
	*count = value;
	return true;
}

/* Makes the shape the smallest that holds m->cpus, and gives up L3s last. */
static void fit_shape(struct machine *m)
{
	struct shape *s = &m->shape;
	unsigned int *levels[] = { &s->cores, &s->threads, &s->clusters, &s->l3s, &s->sockets };

	while (possible_cpus(m) < m->cpus)
		s->cores *= 2;

	for (unsigned int i = 0; i < ARRAY_SIZE(levels); i++)
		while (*levels[i] > 1 && possible_cpus(m) / 2 >= m->cpus)
			*levels[i] /= 2;
}

static bool set_rmids(struct machine *m, const char *text)
{
	if (!m->rmids) {
		fprintf(stderr, "--rmids does not apply to '%s', which has no RDT\n", m->name);
		return false;
	}
	if (!parse_count("--rmids", text, m->shape.clusters, BIT(rmid_field_bits(m)), &m->rmids))
		return false;
	if (m->rmids % m->shape.clusters) {
		fprintf(stderr, "--rmids must divide among the %u nodes of an L3\n",
			m->shape.clusters);
		return false;
	}
	return true;
}

/* A way's size must be a power of two, so the L2 gets up to twice the usual ways. */
static void give_l2s_their_share(struct machine *m)
{
	unsigned int kib = m->l2_share * (l3_size(m) / MIB) / cores_per_l3(m), way_kib = 1;

	while (2 * way_kib * L2_WAYS <= kib)
		way_kib *= 2;
	m->l2_ways = (kib + way_kib / 2) / way_kib;
	m->l2_kib = m->l2_ways * way_kib;
}

bool machine_configure(struct machine *m, const char *name, const char *cpus, const char *rmids,
		       unsigned int traits)
{
	if (!find_machine(m, name))
		return false;

	m->l3_id_step = m->l3_id_step ?: 1;
	m->way_mib = m->way_mib ?: 1;
	m->cpus = m->cpus ?: possible_cpus(m);
	/* The usual kernels have room for 64. */
	if (cpus && !parse_count("--cpus", cpus, 1, m->large ? m->cpus : 64, &m->cpus))
		return false;
	fit_shape(m);

	/* AMD's unit is one line, so its counters leave none out. */
	m->traits = m->amd ? traits & ~CHANNEL_SAMPLED_COUNTS : traits;
	m->l2_ways = L2_WAYS;
	if (traits & CHANNEL_REAL_L2)
		give_l2s_their_share(m);

	return !rmids || set_rmids(m, rmids);
}
