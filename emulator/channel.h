/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The test channel: how a test in the guest injects faults into the emulated
 * hardware and looks inside it. No real processor has it, so neither the
 * driver nor the kselftests may use it.
 *
 * A request is one CPUID instruction. It needs no privilege, enters no kernel
 * and sends no IPI, so it does not disturb what it counts.
 *
 *	in:	EAX = CHANNEL_LEAF + operation
 *		EBX = unit << 16 | rmid
 *		EDX:ECX = value
 *	out:	EBX:EAX = result
 *		ECX = 0 or an errno
 *		EDX = CHANNEL_MAGIC
 *
 * The unit is the number of an L3 or a CPU, from 0 with no gaps.
 * RMIDs are physical: under SNC, what QM_EVTSEL takes.
 */
#ifndef EMULATOR_CHANNEL_H
#define EMULATOR_CHANNEL_H

#include <errno.h>
#include <linux/types.h>

#define CHANNEL_LEAF	0x4f000000
#define CHANNEL_MAGIC	0x21544452

/* Every L3, CPU or RMID. An operation that has a result then gives the sum. */
#define CHANNEL_ALL	0xffff

/* QM_EVTSEL's event numbers */
enum channel_event {
	CHANNEL_OCCUPANCY = 1,
	CHANNEL_TOTAL,
	CHANNEL_LOCAL,
};

/* What is counted for each CPU, from the start of the emulator */
enum channel_stat {
	CHANNEL_PQR_WRITES,
	CHANNEL_PQR_READS,
	CHANNEL_EVTSEL_WRITES,
	CHANNEL_EVTSEL_READS,
	CHANNEL_CTR_READS,
	CHANNEL_IPIS_SENT,		/* one for each CPU that is reached */
	CHANNEL_IPIS_RECEIVED,
	CHANNEL_FETCHED_KIB,		/* what it has read from memory, under any RMID */
	CHANNEL_NR_STATS,
};

/* The options of scripts/vm that make the model behave more as silicon may, as bits */
enum channel_trait {
	CHANNEL_REAL_L2			= 1 << 0,
	CHANNEL_WHOLE_LINE_WRITES	= 1 << 1,
	CHANNEL_SAMPLED_COUNTS		= 1 << 2,
};

enum channel_op {
	/* These take a CPU, and ignore the RMID. */
	CHANNEL_STAT,		/* value: enum channel_stat */
	CHANNEL_PQR,		/* PQR_ASSOC, without counting as a read */
	CHANNEL_MBA,		/* Intel: the delay now applied to the CPU, in % */

	/* These take an L3, and ignore the RMID. */
	CHANNEL_FLUSH,		/* drop every line, with no write-back traffic */
	CHANNEL_POOL_USED,	/* AMD: bandwidth counters in use */
	CHANNEL_POOL_LOST,	/* AMD: times that one was taken from its RMID */
	CHANNEL_MEMORY,		/* the bytes that it has moved to and from memory */
	CHANNEL_HELD,		/* value: channel_range(). Its bytes that are in the L3 */
	CHANNEL_CACHED,		/* the same, with those in its cores' L2s */

	/* These take an L3 and an RMID. */
	CHANNEL_PEEK,		/* value: an event. Its count, with no side effect */
	CHANNEL_ERROR,		/* value 1: reads give the Error bit, until 0 */
	CHANNEL_UNAVAILABLE,	/* value 1: reads give Unavailable, until 0 */
	CHANNEL_LOSE,		/* AMD: take the RMID's bandwidth counter away */
	CHANNEL_ADVANCE,	/* add value counts to total and local */
	CHANNEL_PRESET,		/* put total and local value counts short of a wrap */
	CHANNEL_AMPLIFY,	/* traffic counts value times from now on; 1 undoes it */

	/* This ignores the unit and the RMID. */
	CHANNEL_TRAITS,		/* the bits of enum channel_trait that are on */
	CHANNEL_NR_OPS,
};

/*
 * Returns the result, which is 0 for an operation that has none, or:
 * -ENODEV	this is not the emulator
 * -EINVAL	no such operation, unit, RMID or value
 * -EOPNOTSUPP	the machine lacks the feature
 */
static inline __s64 channel(enum channel_op op, __u16 unit, __u16 rmid, __u64 value)
{
	__u32 eax = CHANNEL_LEAF + op, ebx = (__u32)unit << 16 | rmid;
	__u32 ecx = value, edx = value >> 32;

	asm volatile("cpuid" : "+a"(eax), "+b"(ebx), "+c"(ecx), "+d"(edx) : : "memory");
	if (edx != CHANNEL_MAGIC)
		return -ENODEV;
	return ecx ? -(__s64)ecx : (__s64)((__u64)ebx << 32 | eax);
}

/* A range of physical memory, as a request's value. The guest has none above 4 GiB. */
static inline __u64 channel_range(__u32 addr, __u32 size)
{
	return (__u64)addr << 32 | size;
}

/* The count of @stat on @cpu, or on CHANNEL_ALL of them */
static inline __s64 channel_stat(__u16 cpu, enum channel_stat stat)
{
	return channel(CHANNEL_STAT, cpu, 0, stat);
}

#endif
