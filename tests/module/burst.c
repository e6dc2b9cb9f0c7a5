// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: burst CPU...
 *
 * A command of about five million instructions, which is 5 ms under scripts/vm --icount.
 * It does an equal part of its reads on each CPU, and prints the bytes that missed the cache.
 */
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

#define LINE_SIZE	64
#define BUFFER_SIZE	(64 << 10)
#define PASSES		1536

static alignas(4096) char buffer[BUFFER_SIZE] = { 1 };

static void read_and_flush(void)
{
#pragma GCC unroll 32
	for (char *line = buffer; line < buffer + BUFFER_SIZE; line += LINE_SIZE) {
		asm volatile("" : : "r"(*line) : "memory");
		_mm_clflush(line);
	}
}

int main(int argc, char **argv)
{
	long bytes = 0;

	for (int i = 1; i < argc; i++) {
		cpu_set_t one;

		CPU_ZERO(&one);
		CPU_SET(atoi(argv[i]), &one);
		if (sched_setaffinity(0, sizeof(one), &one)) {
			perror(argv[i]);
			return 1;
		}
		for (int pass = 0; pass < PASSES / (argc - 1); pass++, bytes += BUFFER_SIZE)
			read_and_flush();
	}
	printf("%ld\n", bytes);
	return 0;
}
