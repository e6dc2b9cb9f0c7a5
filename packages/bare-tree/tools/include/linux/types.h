/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BARE_TREE_TYPES_H
#define BARE_TREE_TYPES_H

#include <stdint.h>

#include_next <linux/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __s32 s32;
/* These are long, as in the kernel's tools, and not long long as __u64 is. */
typedef uint64_t u64;
typedef int64_t s64;

#endif
