/* SPDX-License-Identifier: GPL-2.0 */
/* What the model's unit tests share. Each test has a process, and a model, to itself. */
#ifndef MODEL_RIG_H
#define MODEL_RIG_H

#include "model.h"

#define LOAD	false
#define STORE	true

/* What rdmsr() gives for #GP */
#define FAULT	0xfa017fa017UL

extern struct model *model;

void boot_with(const char *name, const char *cpus, const char *rmids, unsigned int traits);
void boot(const char *name);

u64 rdmsr(int cpu, u32 msr);
bool wrmsr(int cpu, u32 msr, u64 value);
u32 cpuid(int cpu, u32 leaf, u32 subleaf, int reg);

/* Load @rmid, or select and read a counter. The MSRs must accept it. */
void run_as(int cpu, u64 closid, u64 rmid);
u64 read_counter(int cpu, u64 rmid, u64 event);
/* The same in bytes, or ~0 if a flag is set */
u64 read_bytes(int cpu, u64 rmid, u64 event);
bool reads_unavailable(int cpu, u64 rmid, u64 event);

/* Access each line of @size bytes from @addr. */
void touch(int cpu, u64 addr, u64 size, bool store);

#endif
