/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stock of RMIDs that nobody runs, and who may have one. Needs the table's lock.
 */
#ifndef _CQM_STOCK_H
#define _CQM_STOCK_H

#include <linux/list.h>

#include "key.h"

/* What a table keeps for handing out RMIDs. */
struct cqm_stock {
	struct list_head	orphans;	/* the spares that have no base */
	struct list_head	waiting;	/* askers that are not protected, oldest first */
	unsigned int		nr_protected;
};

/**
 * struct cqm_class - What the policy needs to know of a key
 * @hash:	of its base and its protected monitors. Only keys of one class share an
 *		RMID, so that those stay members.
 * @common:	the hash of the keys with that base and no protected monitor but the root cgroup
 * @protected:	it has a protected monitor
 * @owed:	one of those has no cell yet
 * @covers_all:	one of its monitors is in every key
 * @serial:	that of its newest monitor
 * @narrowest:	the monitor that is likely to be in the fewest other keys
 */
struct cqm_class {
	u32			hash;
	u32			common;
	bool			protected;
	bool			owed;
	bool			covers_all;
	u64			serial;
	struct cqm_tally	*narrowest;
};

/* What an RMID is wanted for. Each need leaves enough clean ones for those before it. */
enum cqm_need {
	CQM_NEED_OWED,		/* the first cell of a protected monitor */
	CQM_NEED_CLASS,		/* a protected key, or the default group's first shared RMID */
	CQM_NEED_NEW,		/* a new key, while there are few */
	CQM_NEED_PROMOTION,	/* a large key, or another group's first shared RMID */
	CQM_NEED_RENEWAL,	/* the heir of a shared RMID, or one more of those */
	CQM_NEED_COMFORT,	/* anything else */
};

struct cqm_class cqm_key_classify(struct cqm_table *t, struct cqm_key *key, u64 serial);
u32 cqm_common_rmid(struct cqm_table *t, u32 base, const struct cqm_class *class);
void cqm_stock_review(struct cqm_table *t);
unsigned int cqm_own_limit(struct cqm_table *t);
unsigned int cqm_shared_limit(struct cqm_table *t);
unsigned int cqm_live_limit(struct cqm_table *t, enum cqm_need need);
bool cqm_stock_has(struct cqm_table *t, enum cqm_need need);
unsigned int cqm_stock_size(struct cqm_table *t);
u32 cqm_stock_take(struct cqm_table *t, const struct cqm_key *key, enum cqm_need need, u32 slack);
void cqm_stock_add_spare(struct cqm_table *t, u32 rmid);
void cqm_own_start(struct cqm_table *t, u32 rmid, const struct cqm_key *key);
void cqm_shared_start(struct cqm_table *t, u32 rmid, u32 base, u32 class);
bool cqm_is_anchor(struct cqm_table *t, u32 rmid);
void cqm_tally_ask(struct cqm_table *t, unsigned int id, bool asks);
bool cqm_protect_next(struct cqm_table *t);

#endif /* _CQM_STOCK_H */
