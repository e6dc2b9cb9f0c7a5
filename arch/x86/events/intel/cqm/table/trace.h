/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM intel_cqm

#if !defined(_CQM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _CQM_TRACE_H

#include <linux/tracepoint.h>

#include "cell.h"

TRACE_DEFINE_ENUM(CQM_OWN);
TRACE_DEFINE_ENUM(CQM_SHARED);
TRACE_DEFINE_ENUM(CQM_BASE);
TRACE_DEFINE_ENUM(CQM_CLOSING);
TRACE_DEFINE_ENUM(CQM_SUM);
TRACE_DEFINE_ENUM(CQM_GROUP);
TRACE_DEFINE_ENUM(CQM_MERGED_CPUS);
TRACE_DEFINE_ENUM(CQM_CPU);
TRACE_DEFINE_ENUM(CQM_CGROUP);
TRACE_DEFINE_ENUM(CQM_MERGED_TASKS);
TRACE_DEFINE_ENUM(CQM_TASK);

/* A key, named by its narrowest monitor, has been given @rmid or has lost it. */
TRACE_EVENT(cqm_tier,
	    TP_PROTO(const struct cqm_table *t, u32 rmid, const struct cqm_ident *ident, u64 score),
	    TP_ARGS(t, rmid, ident, score),
	    TP_STRUCT__entry(__field(u64, name)
			     __field(u64, score)
			     __field(int, domain)
			     __field(u16, rmid)
			     __field(u16, base)
			     __field(u8, tier)
			     __field(u8, kind)),
	    TP_fast_assign(__entry->name = ident->name;
			   __entry->score = score;
			   __entry->domain = t->id;
			   __entry->rmid = rmid;
			   __entry->base = t->cells[rmid].key.base;
			   __entry->tier = t->cells[rmid].state;
			   __entry->kind = ident->kind;),
	    TP_printk("domain=%d %s=%llu base=%u tier=%s rmid=%u score=%llu", __entry->domain,
		      __print_symbolic(__entry->kind, { CQM_SUM, "sum" }, { CQM_GROUP, "group" },
				       { CQM_MERGED_CPUS, "merged_cpus" }, { CQM_CPU, "cpu" },
				       { CQM_CGROUP, "cgroup" },
				       { CQM_MERGED_TASKS, "merged_tasks" }, { CQM_TASK, "task" }),
		      __entry->name, __entry->base,
		      __print_symbolic(__entry->tier, { CQM_OWN, "own" }, { CQM_SHARED, "shared" },
				       { CQM_BASE, "base" }, { CQM_CLOSING, "none" }),
		      __entry->rmid, __entry->score)
);

#endif /* _CQM_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH table
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
