// SPDX-License-Identifier: GPL-2.0
/* Making a model, and its power-on state. */
#include <stdlib.h>
#include <string.h>

#include "model.h"

static bool l3_init(struct l3 *l3, const struct machine *m, unsigned int id)
{
	unsigned int cores = cores_per_l3(m);

	pthread_mutex_init(&l3->lock, NULL);
	l3->l2s = calloc(cores, sizeof(*l3->l2s));
	if (!l3->l2s)
		return false;

	while (!m->inclusive && l3->nr_l2s < cores)
		if (!cache_init(&l3->l2s[l3->nr_l2s++], m->l2_ways, m->l2_kib * KIB / m->l2_ways))
			return false;
	return cache_init(&l3->cache, m->ways, m->way_mib * MIB) &&
	       monitor_init(&l3->monitor, m, &l3->cache, id);
}

struct model *model_create(const struct machine *machine)
{
	struct model *model = aligned_alloc(alignof(struct model), sizeof(*model));
	const struct machine *m;

	if (!model)
		return NULL;
	memset(model, 0, sizeof(*model));
	model->machine = *machine;
	m = &model->machine;

	for (unsigned int id = 0; id < nr_l3s(m); id++) {
		struct l3 *l3 = &model->l3s[id];

		l3->cpus = &model->cpus[id * cpus_per_l3(m)];
		if (!l3_init(l3, m, id)) {
			model_destroy(model);
			return NULL;
		}
	}

	for (unsigned int id = 0; id < possible_cpus(m); id++) {
		struct cpu *cpu = &model->cpus[id];

		cpu->machine = m;
		cpu->model = model;
		cpu->id = id;
		cpu->node = id / cpus_per_node(m);
		cpu->l3 = &model->l3s[id / cpus_per_l3(m)];
		if (!m->inclusive)
			cpu->l2 = &cpu->l3->l2s[id % cpus_per_l3(m) / m->shape.threads];
	}

	for (unsigned int socket = 0; socket < m->shape.sockets; socket++)
		controller_init(&model->controllers[socket], model, socket);

	model_reset(model);
	return model;
}

void model_destroy(struct model *model)
{
	for (struct l3 *l3 = model->l3s; l3 < model->l3s + MAX_L3S; l3++) {
		for (unsigned int core = 0; core < l3->nr_l2s; core++)
			free(l3->l2s[core].sets);
		free(l3->l2s);
		free(l3->cache.sets);
		monitor_destroy(&l3->monitor);
	}
	free(model);
}

/* With the L3's lock held. It empties the L2s too. */
void l3_flush(struct l3 *l3)
{
	cache_clear(&l3->cache);
	for (unsigned int core = 0; core < l3->nr_l2s; core++)
		cache_clear(&l3->l2s[core]);
	for (unsigned int rmid = 0; rmid < l3->monitor.machine->rmids; rmid++)
		l3->monitor.rmids[rmid].occupancy = 0;
}

static void l3_reset(struct l3 *l3, const struct machine *m)
{
	l3_flush(l3);
	monitor_reset(&l3->monitor);

	for (int closid = 0; closid < MAX_CLOSIDS; closid++) {
		l3->way_mask[closid] = BIT(m->ways) - 1;
		l3->mba[closid] = m->amd ? BIT(m->amd_mba_bits) : 0;
		l3->smba[closid] = BIT(m->amd_mba_bits);
	}
	l3->evtsel = 0;
	l3->cdp = 0;
	l3->mba_cfg = 0;
	l3->snc_legacy = 1;
	l3->abmc_cfg = 0;
	memset(l3->pmcs, 0, sizeof(l3->pmcs));
}

/* Power-on, or wake-up from S3. No CPU is running. */
void model_reset(struct model *model)
{
	const struct machine *m = &model->machine;

	for (unsigned int id = 0; id < nr_l3s(m); id++)
		l3_reset(&model->l3s[id], m);
	for (unsigned int socket = 0; socket < m->shape.sockets; socket++)
		controller_reset(&model->controllers[socket]);

	for (unsigned int id = 0; id < m->cpus; id++) {
		struct cpu *cpu = &model->cpus[id];

		WRITE_ONCE(cpu->pqr, 0);
		cpu->evtsel = 0;
		cpu->pmu = (struct core_pmu){};
		if (m->pool)
			monitor_load(&cpu->l3->monitor, 0);
	}
}
