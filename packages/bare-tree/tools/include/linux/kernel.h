/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BARE_TREE_KERNEL_H
#define BARE_TREE_KERNEL_H

#include_next <linux/kernel.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define min(a, b) ({							\
	__auto_type __min_a = (a);					\
	__auto_type __min_b = (b);					\
									\
	__min_a < __min_b ? __min_a : __min_b;				\
})

#define max(a, b) ({							\
	__auto_type __max_a = (a);					\
	__auto_type __max_b = (b);					\
									\
	__max_a > __max_b ? __max_a : __max_b;				\
})

#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))

#endif
