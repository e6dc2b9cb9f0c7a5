// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

#define PPM	1000000

/* What goes with the Error and Unavailable bits: a reader must not trust it. */
#define JUNK	0x5a5a5a

/*
 * Errata BDF102 and SKX99, by the number of RMIDs over 8: an RMID above the
 * first figure counts too little bandwidth, by the second (in millionths).
 */
static const struct { u16 last_exact; u32 factor; } errata[] = {
	[3]  = {  15,  969650 }, [5]  = {  31, 1066667 }, [6]  = {  31,  969650 },
	[7]  = {  47, 1142857 }, [9]  = {  63, 1185115 }, [10] = {  63, 1066553 },
	[11] = {  79, 1454545 }, [13] = {  95, 1230769 }, [14] = {  95, 1142857 },
	[15] = {  95, 1066667 }, [17] = { 127, 1254863 }, [18] = { 127, 1185255 },
	[20] = { 127, 1066667 }, [22] = { 159, 1454334 }, [24] = { 127,  969744 },
	[25] = { 191, 1280246 }, [26] = { 191, 1230921 }, [28] = { 191, 1143118 },
};

static u64 erratum_factor(const struct machine *m, unsigned int rmid)
{
	unsigned int row = m->rmids / 8;

	if (m->mbm_erratum && row < ARRAY_SIZE(errata) && errata[row].factor &&
	    rmid > errata[row].last_exact)
		return errata[row].factor;
	return PPM;
}

static u64 bytes_per_count(const struct machine *m)
{
	return m->scale / m->shape.clusters;
}

static u64 bandwidth_count(const struct machine *m, unsigned int rmid, const struct bandwidth *bw)
{
	u64 count = (__uint128_t)bw->bytes * PPM /
		    (bytes_per_count(m) * erratum_factor(m, rmid));

	return (count + bw->offset) & (BIT(m->mbm_bits) - 1);
}

static void restart(struct rmid *r)
{
	for (int i = 0; i < NR_MBM; i++)
		r->mbm[i] = (struct bandwidth){ .restarted = true };
}

static void restart_all(struct monitor *mon)
{
	for (unsigned int rmid = 0; rmid < mon->machine->rmids; rmid++)
		restart(&mon->rmids[rmid]);
}

static bool counts_are_sampled(const struct monitor *mon)
{
	return __builtin_expect(mon->machine->traits & CHANNEL_SAMPLED_COUNTS, 0);
}

/*
 * A processor that samples would watch some of its sets, and a hash of the address
 * would scatter each buffer over the sets. Our sets have no hash, so we scatter the
 * watched slots instead. Either way, the counts of a full cache add up to its size.
 */
static bool choose_watched_slots(struct monitor *mon)
{
	unsigned int wanted = l3_size(mon->machine) / bytes_per_count(mon->machine);
	unsigned int ways = mon->cache->ways, slots = ways * mon->cache->nr_sets;

	mon->watched = calloc(wanted, sizeof(*mon->watched));
	if (!mon->watched)
		return false;

	for (unsigned int i = 0; i < slots; i++)
		if (rand_r(&mon->seed) % (slots - i) < wanted - mon->nr_watched)
			mon->watched[mon->nr_watched++] = (struct slot){ i / ways, i % ways };
	return true;
}

bool monitor_init(struct monitor *mon, const struct machine *m, const struct cache *cache,
		  unsigned int seed)
{
	*mon = (struct monitor){ .machine = m, .cache = cache, .seed = seed };
	if (!m->rmids)
		return true;

	mon->rmids = calloc(m->rmids, sizeof(*mon->rmids));
	return mon->rmids && (!counts_are_sampled(mon) || choose_watched_slots(mon));
}

void monitor_destroy(struct monitor *mon)
{
	free(mon->rmids);
	free(mon->watched);
}

void monitor_reset(struct monitor *mon)
{
	for (unsigned int rmid = 0; rmid < mon->machine->rmids; rmid++)
		mon->rmids[rmid] = (struct rmid){ .gain = 1 };

	mon->traffic_mask[MBM_TOTAL] = TRAFFIC_ALL;
	mon->traffic_mask[MBM_LOCAL] = TRAFFIC_DEFAULT_LOCAL;
	mon->pool_used = 0;
	mon->abmc_on = false;
	memset(mon->abmc, 0, sizeof(mon->abmc));
}

static unsigned int assigned_rmid(const struct assignable *counter)
{
	return field(counter->config, 43, 32);
}

/* Counting by CLOSID is not modelled: such a counter reads as Error. */
static bool is_assigned(const struct monitor *mon, const struct assignable *counter)
{
	return mon->abmc_on && (counter->config & (ABMC_COUNT | ABMC_BY_CLOSID)) == ABMC_COUNT;
}

static bool counts_rmid(const struct monitor *mon, const struct assignable *counter,
			unsigned int rmid)
{
	return is_assigned(mon, counter) && assigned_rmid(counter) == rmid;
}

/* Sampling sees few transfers, and gives each a whole count. */
static u64 sample_transfer(struct monitor *mon)
{
	u64 unit = bytes_per_count(mon->machine);

	return rand_r(&mon->seed) % unit < SAMPLE_SIZE ? unit : 0;
}

static void count_traffic(struct monitor *mon, unsigned int rmid, u32 kind, bool local)
{
	struct rmid *r = &mon->rmids[rmid];
	u64 bytes = (counts_are_sampled(mon) ? sample_transfer(mon) : SAMPLE_SIZE) * r->gain;

	if (kind == TRAFFIC_WRITE_BACK)
		bytes = bytes * (100 + mon->machine->write_back_error) / 100;
	if (kind & mon->traffic_mask[MBM_TOTAL])
		r->mbm[MBM_TOTAL].bytes += bytes;
	if (mon->machine->amd ? kind & mon->traffic_mask[MBM_LOCAL] : local)
		r->mbm[MBM_LOCAL].bytes += bytes;

	for (unsigned int i = 0; mon->abmc_on && i < mon->machine->abmc; i++)
		if (counts_rmid(mon, &mon->abmc[i], rmid) && (mon->abmc[i].config & kind))
			mon->abmc[i].mbm.bytes += bytes;
}

void monitor_fill(struct monitor *mon, unsigned int rmid, bool local)
{
	count_traffic(mon, rmid, local ? TRAFFIC_LOCAL_FILL : TRAFFIC_REMOTE_FILL, local);
}

void monitor_write_back(struct monitor *mon, unsigned int rmid, bool local)
{
	count_traffic(mon, rmid, TRAFFIC_WRITE_BACK, local);
}

/* An RMID that is running gets a fresh counter at once. */
void monitor_lose(struct monitor *mon, unsigned int rmid)
{
	struct rmid *r = &mon->rmids[rmid];

	if (!r->tracked)
		return;

	mon->pool_lost++;
	restart(r);
	if (!r->loaded) {
		r->tracked = false;
		mon->pool_used--;
	}
}

/* Any RMID that has a counter and does not run. An L3 has fewer CPUs than counters. */
static unsigned int pool_victim(struct monitor *mon)
{
	for (;;) {
		unsigned int rmid = rand_r(&mon->seed) % mon->machine->rmids;

		if (mon->rmids[rmid].tracked && !mon->rmids[rmid].loaded)
			return rmid;
	}
}

void monitor_load(struct monitor *mon, unsigned int rmid)
{
	struct rmid *r = &mon->rmids[rmid];

	r->loaded++;
	if (r->tracked)
		return;

	if (mon->pool_used == mon->machine->pool)
		monitor_lose(mon, pool_victim(mon));
	mon->pool_used++;
	r->tracked = true;
	restart(r);
}

void monitor_unload(struct monitor *mon, unsigned int rmid)
{
	mon->rmids[rmid].loaded--;
}

void monitor_set_traffic_mask(struct monitor *mon, unsigned int mbm, u32 mask)
{
	if (mon->traffic_mask[mbm] != mask)
		restart_all(mon);
	mon->traffic_mask[mbm] = mask;
}

void monitor_enable_abmc(struct monitor *mon, bool on)
{
	if (mon->abmc_on == on)
		return;

	mon->abmc_on = on;
	memset(mon->abmc, 0, sizeof(mon->abmc));
	restart_all(mon);
}

void monitor_assign(struct monitor *mon, u64 config)
{
	if (config & ABMC_APPLY)
		mon->abmc[field(config, 59, 48)] = (struct assignable){ .config = config };
}

bool monitor_has_event(const struct monitor *mon, u64 event)
{
	return event >= EVENT_OCCUPANCY &&
	       event <= (mon->machine->mbm_bits ? EVENT_LOCAL : EVENT_OCCUPANCY);
}

static u64 occupancy_count(const struct monitor *mon, unsigned int rmid)
{
	u64 count = 0;

	if (!counts_are_sampled(mon))
		return mon->rmids[rmid].occupancy / bytes_per_count(mon->machine);
	for (unsigned int i = 0; i < mon->nr_watched; i++)
		count += cache_slot_is_of(mon->cache, mon->watched[i], rmid);
	return count;
}

u64 monitor_peek(const struct monitor *mon, unsigned int rmid, unsigned int event)
{
	const struct rmid *r = &mon->rmids[rmid];

	if (event == EVENT_OCCUPANCY)
		return occupancy_count(mon, rmid);
	if (mon->machine->pool && !r->tracked)
		return 0;
	return bandwidth_count(mon->machine, rmid, &r->mbm[event - EVENT_TOTAL]);
}

static u64 read_assignable(const struct monitor *mon, unsigned int id)
{
	const struct assignable *counter;
	unsigned int rmid;

	if (id >= mon->machine->abmc || !is_assigned(mon, &mon->abmc[id]))
		return CTR_ERROR | JUNK;

	counter = &mon->abmc[id];
	rmid = assigned_rmid(counter);
	if (rmid >= mon->machine->rmids)
		return CTR_ERROR | JUNK;
	if (mon->rmids[rmid].forced_flags)
		return mon->rmids[rmid].forced_flags | JUNK;
	return bandwidth_count(mon->machine, rmid, &counter->mbm);
}

/* With ABMC on, a plain read needs a counter assigned to just that event. */
static u64 read_through_abmc(const struct monitor *mon, unsigned int rmid, unsigned int mbm)
{
	for (unsigned int id = 0; id < mon->machine->abmc; id++)
		if (counts_rmid(mon, &mon->abmc[id], rmid) &&
		    (u32)mon->abmc[id].config == mon->traffic_mask[mbm])
			return read_assignable(mon, id);
	return CTR_UNAVAILABLE | JUNK;
}

u64 monitor_read(struct monitor *mon, u64 evtsel)
{
	unsigned int event = field(evtsel, 7, 0), rmid = evtsel >> 32;
	struct bandwidth *bw;
	struct rmid *r;

	if (evtsel & EVTSEL_EXTENDED)
		return event == 1 ? read_assignable(mon, rmid) : CTR_ERROR | JUNK;
	if (rmid >= mon->machine->rmids || !monitor_has_event(mon, event))
		return CTR_ERROR | JUNK;

	r = &mon->rmids[rmid];
	if (r->forced_flags)
		return r->forced_flags | JUNK;
	if (event == EVENT_OCCUPANCY)
		return monitor_peek(mon, rmid, event);
	if (mon->abmc_on)
		return read_through_abmc(mon, rmid, event - EVENT_TOTAL);

	bw = &r->mbm[event - EVENT_TOTAL];
	if (mon->machine->pool && (!r->tracked || bw->restarted)) {
		bw->restarted = false;
		return CTR_UNAVAILABLE | JUNK;
	}
	return monitor_peek(mon, rmid, event);
}

void monitor_advance(struct monitor *mon, unsigned int rmid, u64 counts)
{
	for (int i = 0; i < NR_MBM; i++)
		mon->rmids[rmid].mbm[i].offset += counts;

	for (unsigned int id = 0; id < mon->machine->abmc; id++)
		if (counts_rmid(mon, &mon->abmc[id], rmid))
			mon->abmc[id].mbm.offset += counts;
}

void monitor_preset(struct monitor *mon, unsigned int rmid, u64 short_of_wrap)
{
	for (int i = 0; i < NR_MBM; i++) {
		mon->rmids[rmid].mbm[i].bytes = 0;
		mon->rmids[rmid].mbm[i].offset = -short_of_wrap;
	}

	for (unsigned int id = 0; id < mon->machine->abmc; id++)
		if (counts_rmid(mon, &mon->abmc[id], rmid))
			mon->abmc[id].mbm = (struct bandwidth){ .offset = -short_of_wrap };
}
