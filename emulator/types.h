/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EMULATOR_TYPES_H
#define EMULATOR_TYPES_H

#include <stdatomic.h>
#include <stdbool.h>

/* The host is x86-64, since the guest runs its programs. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;

#define ARRAY_SIZE(a)		(sizeof(a) / sizeof(*(a)))
#define BIT(n)			(1UL << (n))
#define GENMASK(high, low)	((~0UL >> (63 - (high))) & (~0UL << (low)))

#define KIB			1024UL
#define MIB			(1024 * KIB)

/* For atomic variables that are used without a lock and order nothing */
#define READ_ONCE(x)		atomic_load_explicit(&(x), memory_order_relaxed)
#define WRITE_ONCE(x, value)	atomic_store_explicit(&(x), value, memory_order_relaxed)

static inline u64 field(u64 value, unsigned int high, unsigned int low)
{
	return (value & GENMASK(high, low)) >> low;
}

static inline bool in_range(u32 value, u32 first, u32 count)
{
	return value - first < count;
}

#endif
