// SPDX-License-Identifier: GPL-2.0
/*
 * Keys: sorted sets of monitors. Nothing here needs a lock.
 */

#include "key.h"

/* Returns false if @id is not in @key and there is no room for it. */
bool cqm_key_add(struct cqm_key *key, u16 id)
{
	unsigned int at = key->nr, i;

	while (at && cqm_plain_id(key->ids[at - 1]) < cqm_plain_id(id))
		at--;
	if (at && cqm_plain_id(key->ids[at - 1]) == cqm_plain_id(id)) {
		/* CQM_NO_BANDWIDTH stays only if both have it. */
		key->ids[at - 1] &= id;
		return true;
	}
	if (key->nr == CQM_MAX_PER_THREAD)
		return false;

	for (i = key->nr++; i > at; i--)
		key->ids[i] = key->ids[i - 1];
	key->ids[at] = id;

	return true;
}

void cqm_key_remove(struct cqm_key *key, u16 id)
{
	unsigned int i, nr = 0;

	for (i = 0; i < key->nr; i++) {
		if (cqm_plain_id(key->ids[i]) != id)
			key->ids[nr++] = key->ids[i];
	}
	key->nr = nr;
}

/* Where @id is in @key, or -1. */
int cqm_key_index(const struct cqm_key *key, u16 id)
{
	int i = key->nr;

	while (i-- && cqm_plain_id(key->ids[i]) != id)
		;

	return i;
}
