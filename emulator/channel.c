// SPDX-License-Identifier: GPL-2.0
/* Serves the requests that channel.h describes. */
#include "model.h"

/* Keeps a byte count far from overflow. */
#define MAX_GAIN	BIT(24)

static long cpu_request(struct cpu *cpu, u32 op, u64 value)
{
	u64 pqr = READ_ONCE(cpu->pqr);
	long delay;

	if (op == CHANNEL_STAT)
		return value < CHANNEL_NR_STATS ? (long)READ_ONCE(cpu->stats[value]) : -EINVAL;
	if (op == CHANNEL_PQR)
		return pqr;

	if (!cpu->machine->intel_mba)
		return -EOPNOTSUPP;
	pthread_mutex_lock(&cpu->l3->lock);
	delay = cpu->l3->mba[pqr >> 32];
	pthread_mutex_unlock(&cpu->l3->lock);
	return delay;
}

static long force_flag(struct rmid *r, u64 flag, u64 on)
{
	if (on > 1)
		return -EINVAL;
	r->forced_flags = on ? r->forced_flags | flag : r->forced_flags & ~flag;
	return 0;
}

static long bandwidth_request(struct monitor *mon, u32 op, unsigned int rmid, u64 value)
{
	if (!mon->machine->mbm_bits)
		return -EOPNOTSUPP;

	if (op == CHANNEL_ADVANCE)
		monitor_advance(mon, rmid, value);
	else if (op == CHANNEL_PRESET)
		monitor_preset(mon, rmid, value);
	else if (value >= 1 && value <= MAX_GAIN)
		mon->rmids[rmid].gain = value;
	else
		return -EINVAL;
	return 0;
}

static long rmid_request(struct monitor *mon, u32 op, unsigned int rmid, u64 value)
{
	switch (op) {
	case CHANNEL_PEEK:
		if (!monitor_has_event(mon, value))
			return -EINVAL;
		return monitor_peek(mon, rmid, value);
	case CHANNEL_ERROR:
		return force_flag(&mon->rmids[rmid], CTR_ERROR, value);
	case CHANNEL_UNAVAILABLE:
		return force_flag(&mon->rmids[rmid], CTR_UNAVAILABLE, value);
	case CHANNEL_LOSE:
		if (!mon->machine->pool)
			return -EOPNOTSUPP;
		monitor_lose(mon, rmid);
		return 0;
	default:
		return bandwidth_request(mon, op, rmid, value);
	}
}

/* The range that @id names out of @count things; false if there is none */
static bool select_range(u16 id, unsigned int count, unsigned int *first, unsigned int *end)
{
	*first = id == CHANNEL_ALL ? 0 : id;
	*end = id == CHANNEL_ALL ? count : id + 1U;
	return *end <= count;
}

/* The first error sticks. */
static long add_result(long sum, long result)
{
	if (sum < 0)
		return sum;
	return result < 0 ? result : sum + result;
}

static long bytes_held(struct l3 *l3, u64 addr, u64 size, bool with_l2s)
{
	long bytes;

	if (addr + size > GUEST_MEMORY)
		return -EINVAL;

	bytes = cache_bytes_held(&l3->cache, addr, size);
	for (unsigned int core = 0; with_l2s && core < l3->nr_l2s; core++)
		bytes += cache_bytes_held(&l3->l2s[core], addr, size);
	return bytes;
}

static long bytes_moved(struct l3 *l3)
{
	long samples = 0;

	for (int node = 0; node < MAX_NODES; node++)
		samples += l3->transfers[node][false] + l3->transfers[node][true];
	return samples * SAMPLE_SIZE;
}

static long l3_request_locked(struct l3 *l3, u32 op, u16 rmid, u64 value)
{
	struct monitor *mon = &l3->monitor;
	unsigned int id, end;
	long sum = 0;

	switch (op) {
	case CHANNEL_FLUSH:
		l3_flush(l3);
		return 0;
	case CHANNEL_POOL_USED:
		return mon->machine->pool ? (long)mon->pool_used : -EOPNOTSUPP;
	case CHANNEL_POOL_LOST:
		return mon->machine->pool ? (long)mon->pool_lost : -EOPNOTSUPP;
	case CHANNEL_MEMORY:
		return bytes_moved(l3);
	case CHANNEL_HELD:
	case CHANNEL_CACHED:
		return bytes_held(l3, value >> 32, (u32)value, op == CHANNEL_CACHED);
	}

	if (!select_range(rmid, mon->machine->rmids, &id, &end))
		return -EINVAL;
	for (; id < end; id++)
		sum = add_result(sum, rmid_request(mon, op, id, value));
	return sum;
}

static long l3_request(struct l3 *l3, u32 op, u16 rmid, u64 value)
{
	long result;

	if (!l3->monitor.machine->rmids)
		return -EOPNOTSUPP;

	pthread_mutex_lock(&l3->lock);
	result = l3_request_locked(l3, op, rmid, value);
	pthread_mutex_unlock(&l3->lock);
	return result;
}

long model_channel(struct model *model, u32 op, u16 unit, u16 rmid, u64 value)
{
	const struct machine *m = &model->machine;
	bool per_cpu = op < CHANNEL_FLUSH;
	unsigned int id, end;
	long sum = 0;

	if (op == CHANNEL_TRAITS)
		return m->traits;
	if (op >= CHANNEL_NR_OPS || !select_range(unit, per_cpu ? m->cpus : nr_l3s(m), &id, &end))
		return -EINVAL;

	for (; id < end; id++)
		sum = add_result(sum, per_cpu ? cpu_request(&model->cpus[id], op, value) :
						l3_request(&model->l3s[id], op, rmid, value));
	return sum;
}
