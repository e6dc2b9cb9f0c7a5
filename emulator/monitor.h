/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The monitoring counters of one L3, as QM_CTR shows them. The caller holds
 * the L3's lock, and passes physical RMIDs that the machine has.
 */
#ifndef EMULATOR_MONITOR_H
#define EMULATOR_MONITOR_H

#include "cache.h"
#include "machine.h"

#define EVTSEL_EXTENDED	BIT(31)
#define CTR_UNAVAILABLE	BIT(62)
#define CTR_ERROR	BIT(63)

#define MAX_ABMC	32

enum { EVENT_OCCUPANCY = 1, EVENT_TOTAL, EVENT_LOCAL };
enum { MBM_TOTAL, MBM_LOCAL, NR_MBM };

/* As in a BMEC mask. No access here is non-temporal, and no memory is slow. */
#define TRAFFIC_LOCAL_FILL	BIT(0)
#define TRAFFIC_REMOTE_FILL	BIT(1)
#define TRAFFIC_WRITE_BACK	BIT(6)
#define TRAFFIC_ALL		GENMASK(6, 0)
#define TRAFFIC_DEFAULT_LOCAL	0x15

#define ABMC_BY_CLOSID	BIT(47)
#define ABMC_COUNT	BIT(62)
#define ABMC_APPLY	BIT(63)

struct bandwidth {
	u64 bytes;
	u64 offset;		/* counts that the test channel has added */
	bool restarted;		/* AMD: the next read is Unavailable */
};

struct rmid {
	u64 occupancy;		/* bytes */
	struct bandwidth mbm[NR_MBM];

	/* AMD's pool */
	bool tracked;		/* has a counter */
	unsigned int loaded;	/* in this many CPUs' PQR_ASSOC */

	/* Set through the test channel */
	u64 forced_flags;
	u64 gain;
};

struct assignable {
	u64 config;		/* as written to ABMC_CFG */
	struct bandwidth mbm;
};

struct monitor {
	const struct machine *machine;
	struct rmid *rmids;
	u32 traffic_mask[NR_MBM];

	unsigned int pool_used;
	u64 pool_lost;
	unsigned int seed;	/* chooses who loses a counter, and what is sampled */

	/* With sampled counts, occupancy sees only these slots of the L3. */
	const struct cache *cache;
	struct slot *watched;
	unsigned int nr_watched;

	bool abmc_on;
	struct assignable abmc[MAX_ABMC];
};

/* Returns false if there is no memory. Call monitor_destroy() either way. */
bool monitor_init(struct monitor *mon, const struct machine *m, const struct cache *cache,
		  unsigned int seed);
void monitor_destroy(struct monitor *mon);
void monitor_reset(struct monitor *mon);

void monitor_fill(struct monitor *mon, unsigned int rmid, bool local);
void monitor_write_back(struct monitor *mon, unsigned int rmid, bool local);

/* A CPU of the L3 starts or stops running @rmid. Only for machines with a pool. */
void monitor_load(struct monitor *mon, unsigned int rmid);
void monitor_unload(struct monitor *mon, unsigned int rmid);
void monitor_lose(struct monitor *mon, unsigned int rmid);

void monitor_set_traffic_mask(struct monitor *mon, unsigned int mbm, u32 mask);
void monitor_enable_abmc(struct monitor *mon, bool on);
void monitor_assign(struct monitor *mon, u64 config);

/* What QM_CTR gives for any @evtsel that the MSR accepts */
u64 monitor_read(struct monitor *mon, u64 evtsel);

/* For the test channel */
bool monitor_has_event(const struct monitor *mon, u64 event);
u64 monitor_peek(const struct monitor *mon, unsigned int rmid, unsigned int event);
void monitor_advance(struct monitor *mon, unsigned int rmid, u64 counts);
void monitor_preset(struct monitor *mon, unsigned int rmid, u64 short_of_wrap);

#endif
