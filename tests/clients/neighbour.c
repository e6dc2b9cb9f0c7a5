// SPDX-License-Identifier: GPL-2.0
/*
 * The noisy neighbour of docs/guide.md. Of its two threads, "compact" takes turns at
 * arithmetic and at scanning a table that no L3 can hold. "listen" sleeps.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TABLE_SIZE	(48 * STEP)
#define LINE		64
#define STEP		(1024 * 1024)
#define TURN_SECONDS	1

static char *table;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void scan_table(void)
{
	static size_t next;

	for (int i = 0; i < STEP; i += LINE)
		asm volatile("" : : "r" (table[next + i]));
	next = (next + STEP) % TABLE_SIZE;
}

static void checksum(void)
{
	for (unsigned int i = 0, sum = 0; i < STEP; i++)
		asm volatile("" : "+r" (sum));
}

static void *compact(void *unused)
{
	pthread_setname_np(pthread_self(), "compact");
	puts("ready");
	fflush(stdout);
	for (;;) {
		for (double end = cpu_seconds() + TURN_SECONDS; cpu_seconds() < end;)
			checksum();
		for (double end = cpu_seconds() + TURN_SECONDS; cpu_seconds() < end;)
			scan_table();
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	table = malloc(TABLE_SIZE);
	if (!table)
		err(1, "malloc");
	memset(table, 1, TABLE_SIZE);
	pthread_setname_np(pthread_self(), "listen");
	if (pthread_create(&thread, NULL, compact, NULL))
		errx(1, "cannot start a thread");
	pause();
}
