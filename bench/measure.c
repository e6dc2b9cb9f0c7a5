// SPDX-License-Identifier: GPL-2.0
/* Clocks, counters and output. */
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <x86intrin.h>

#include "bench.h"
#include "channel.h"
#include "marker.h"

enum { TIME, PQR_WRITES, OTHER_MSRS, NR_COSTS };

const char *time_unit = "ns";
bool name_sections;
bool icount;

void figure(double value, const char *unit, const char *name, ...)
{
	char text[128];
	va_list args;

	va_start(args, name);
	vsnprintf(text, sizeof(text), name, args);
	va_end(args);
	printf("%-40s %14.2f %s\n", text, value, unit);
}

void section_begin(void)
{
	asm volatile(".ascii \"" MARKER_BEGIN "\"" : : : "memory");
}

void section_end(int operations, const char *name, ...)
{
	va_list args;

	asm volatile(".ascii \"" MARKER_END "\"" : : : "memory");
	if (!name_sections)
		return;
	printf("# section %d ", operations);
	va_start(args, name);
	vprintf(name, args);
	va_end(args);
	printf("\n");
}

/* Under --icount the TSC counts instructions, with no calibration error. */
__s64 clock_now(void)
{
	return icount ? (__s64)__rdtsc() : now_ns();
}

void count_instructions(void)
{
	const long turns = 10000;

	icount = true;
	time_unit = "instructions";
	/* An interrupt may spoil a try. */
	for (int try = 0; try < 10; try++) {
		__s64 start = clock_now();
		long left = turns;

		asm volatile("1: dec %0; jnz 1b" : "+r" (left) : : "memory");
		if (labs(clock_now() - start - 2 * turns) < 20)
			return;
	}
	die("the clock does not count instructions: run in scripts/vm --icount --cpus 1");
}

static void read_counters(__s64 cost[NR_COSTS])
{
	cost[PQR_WRITES] = channel_stat(CHANNEL_ALL, CHANNEL_PQR_WRITES);
	cost[OTHER_MSRS] = channel_stat(CHANNEL_ALL, CHANNEL_PQR_READS) +
			   channel_stat(CHANNEL_ALL, CHANNEL_EVTSEL_WRITES) +
			   channel_stat(CHANNEL_ALL, CHANNEL_EVTSEL_READS) +
			   channel_stat(CHANNEL_ALL, CHANNEL_CTR_READS);
}

static int compare(const void *a, const void *b)
{
	__s64 x = *(const __s64 *)a, y = *(const __s64 *)b;

	return (x > y) - (x < y);
}

double median(__s64 samples[BATCHES])
{
	qsort(samples, BATCHES, sizeof(*samples), compare);
	return samples[BATCHES / 2];
}

/* One call at a time, as ticks and wake-ups send IPIs too. */
static double median_ipis(void (*fn)(void *arg), void *arg)
{
	__s64 sent[BATCHES];

	for (int i = 0; i < BATCHES; i++) {
		sent[i] = -channel_stat(sched_getcpu(), CHANNEL_IPIS_SENT);
		fn(arg);
		sent[i] += channel_stat(sched_getcpu(), CHANNEL_IPIS_SENT);
	}
	return median(sent);
}

void measure(const char *name, void (*fn)(void *arg), void *arg, int operations)
{
	__s64 samples[NR_COSTS][BATCHES], before[NR_COSTS], after[NR_COSTS];
	int repeats = operations < 32 ? 32 / operations : 1;
	double ipis;

	for (int batch = 0; batch < BATCHES; batch++) {
		/* A thread that waits behind us would lengthen the scheduler's path. */
		usleep(1000);
		fn(arg);
		read_counters(before);
		before[TIME] = clock_now();
		for (int i = 0; i < repeats; i++)
			fn(arg);
		after[TIME] = clock_now();
		read_counters(after);
		for (int cost = 0; cost < NR_COSTS; cost++)
			samples[cost][batch] = after[cost] - before[cost];
	}

	section_begin();
	ipis = median_ipis(fn, arg);
	section_end(BATCHES * operations, "%s", name);

	operations *= repeats;
	figure(median(samples[TIME]) / operations, time_unit, "%s", name);
	if (before[PQR_WRITES] < 0)
		return;
	figure(median(samples[PQR_WRITES]) / operations, "MSRs", "%s.pqr_writes", name);
	figure(median(samples[OTHER_MSRS]) / operations, "MSRs", "%s.other_msrs", name);
	figure(ipis, "IPIs", "%s.ipis", name);
}

void become_real_time(void)
{
	const struct sched_param priority = { .sched_priority = 1 };

	if (sched_setscheduler(0, SCHED_FIFO, &priority))
		die("become a real-time process: %m");
}

__s64 must(__s64 result, const char *what)
{
	if (result < 0)
		die("%s: %s", what, strerror(-result));
	return result;
}
