/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BARE_TREE_COMPILER_H
#define BARE_TREE_COMPILER_H

#define __aligned(bytes)	__attribute__((__aligned__(bytes)))
#define __noreturn		__attribute__((__noreturn__))
#define __printf(text, first)	__attribute__((__format__(__printf__, text, first)))
#define noinline		__attribute__((__noinline__))

#define READ_ONCE(variable)		__atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define WRITE_ONCE(variable, value)	__atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

#endif
