// SPDX-License-Identifier: GPL-2.0
/*
 * Where the manuals are silent, the emulator had to choose. Each experiment here
 * prints what this machine does. None passes or fails.
 */
#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/controller.h"
#include "lib/cqm.h"
#include "lib/processor.h"
#include "lib/resctrl.h"

#define MSR_QM_EVTSEL	0xc8d
#define MSR_QM_CTR	0xc8e
#define MAX_GROUPS	300
#define LINE_SIZE	64
#define PAGE_SIZE	(4 * KIB)

/* The experiment on the kind of count */
#define NR_STEPS	256
#define STEP_COUNTS	16

#define L3_SIZE		(topo()->l3_size)
#define FILL		(L3_SIZE / 4)

/* A process on the first CPU, and its events */
struct subject {
	struct worker *w;
	int occupancy, total;
};

static struct subject subject_new(void)
{
	struct worker *w = worker_start(near_cpu(0));

	return (struct subject){ w, open_task(OCCUPANCY, w->tid), open_task(TOTAL_BYTES, w->tid) };
}

static void subject_end(struct subject s)
{
	close(s.occupancy);
	close(s.total);
	worker_exit(s.w);
}

static long value_of(int fd)
{
	long value = event_value(fd);

	if (value < 0)
		die("a read failed with errno %ld", -value);
	return value;
}

/* The caller's own count is fresh on the module too, and waiting would add to it. */
static long own_value(int fd)
{
	struct reading reading;

	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		die("a read of our own event failed");
	return reading.value;
}

static long percent(long part, long whole)
{
	return (100 * part + whole / 2) / whole;
}

static void print_cpuid(void)
{
	static const unsigned int leaves[][2] = {
		{ 1, 0 }, { 4, 2 }, { 4, 3 }, { 7, 0 }, { 0xa, 0 }, { 0xf, 0 }, { 0xf, 1 },
		{ 0x10, 0 }, { 0x10, 1 }, { 0x80000006, 0 }, { 0x8000001d, 2 }, { 0x8000001d, 3 },
		{ 0x80000020, 0 }, { 0x80000020, 3 }, { 0x80000020, 5 }, { 0x80000022, 0 },
	};
	unsigned int a, b, c, d;

	for (size_t i = 0; i < sizeof(leaves) / sizeof(*leaves); i++)
		if (__get_cpuid_count(leaves[i][0], leaves[i][1], &a, &b, &c, &d))
			printf("cpuid %#x.%u: %08x %08x %08x %08x\n", leaves[i][0], leaves[i][1],
			       a, b, c, d);
}

static void late_lines(void)
{
	long bytes = topo()->l2_extra ?: 256 * KIB, at_once;
	struct subject first = subject_new(), second = subject_new();

	cache_flush();
	worker_fill(first.w, bytes);
	at_once = value_of(first.occupancy);
	worker_fill(second.w, FILL);
	printf("l2: of an L2's worth of reads, %ld%% is occupancy at once, and %ld%% %s\n",
	       percent(at_once, bytes), percent(value_of(first.occupancy), bytes),
	       "once another task has used the core");
	subject_end(first);
	subject_end(second);
}

static void hits(void)
{
	struct subject first = subject_new(), second = subject_new();

	cache_flush();
	worker_fill(first.w, FILL);
	second.w->fill_pos = first.w->fill_pos;
	second.w->fill_bytes = FILL;
	worker_reread(second.w);
	printf("hit: after another task has hit its lines, a task holds %ld%%, the other %ld%%\n",
	       percent(value_of(first.occupancy), FILL), percent(value_of(second.occupancy), FILL));
	subject_end(first);
	subject_end(second);
}

static void streaming_loop(void)
{
	struct region *region = region_new(L3_SIZE * 3 / 2, topo()->node_of[near_cpu(0)]);
	struct subject s = subject_new();
	long before;

	s.w->region = region;
	worker_stream(s.w, 2 * region->size);
	before = value_of(s.total);
	worker_stream(s.w, 4 * region->size);
	printf("replacement: %ld%% of a loop over 1.5 times the L3 misses\n",
	       percent(value_of(s.total) - before, 4 * region->size));
	subject_end(s);
}

static void write_bytes(struct worker *w, long unused)
{
	for (long i = 0, size = FILL; i < size; i += LINE_SIZE)
		asm volatile("movb $1, (%0)" : : "r"(w->region->base + i) : "memory");
}

static void write_lines(struct worker *w, long unused)
{
	for (long i = 0, size = FILL; i < size; i += sizeof(long))
		asm volatile("movq $1, (%0)" : : "r"(w->region->base + i) : "memory");
}

static void write_string(struct worker *w, long unused)
{
	const char *base = w->region->base;
	long words = FILL / sizeof(long);

	asm volatile("rep stosq" : "+D"(base), "+c"(words) : "a"(1L) : "memory");
}

/* In the worker, as a page that fork() has shared would be copied at the first write. */
static void make_region(struct worker *w, long unused)
{
	w->region = region_new(FILL, LOCAL_NODE);
}

/* A processor need not fetch a line that it is about to overwrite whole. */
static void kind_of_write(const char *name, void (*write)(struct worker *, long))
{
	struct subject s = subject_new();
	long before, written;

	worker_call(s.w, make_region, 0);
	cache_flush();
	before = value_of(s.total);
	worker_call(s.w, write, 0);
	written = value_of(s.total);
	cache_flush();
	printf("write of %s: %ld%% is fetched, and %ld%% counts as written back\n", name,
	       percent(written - before, FILL), percent(value_of(s.total) - written, FILL));
	subject_end(s);
}

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* The numbers below @count in a random order */
static int *shuffled(int count)
{
	int *order = shared_alloc(count * sizeof(*order));

	for (int i = 0; i < count; i++) {
		int other = random() % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

/* Read the next @count pages of the pool. Scattered pages meet the cache's sets unevenly. */
static void read_scattered_pages(long count)
{
	static int *order, next;
	const struct region *pool = memory_pool(LOCAL_NODE);
	int pages = pool->size / PAGE_SIZE;

	order = order ?: shuffled(pages);
	for (; count--; next = (next + 1) % pages)
		region_reread(pool, order[next] * PAGE_SIZE, PAGE_SIZE);
}

/*
 * A counter that sees every line advances by the same for equal reads, give or take
 * one. If it sees a sample, 16 counts are off by about 4, and the middle half of the
 * steps spans about 5. The other half may hold whatever disturbed the caller.
 */
static void kind_of_count(void)
{
	long unit = pmu_cap("resolution"), pages = howmany(STEP_COUNTS * unit, PAGE_SIZE);
	int steps[NR_STEPS], total, low, high;

	if (unit <= LINE_SIZE) {
		puts("count: one for each line");
		return;
	}

	total = open_task(TOTAL_BYTES, gettid());
	/* After one round, each page is the one that was read longest ago. */
	read_scattered_pages(memory_pool(LOCAL_NODE)->size / PAGE_SIZE);
	for (int i = 0; i < NR_STEPS; i++) {
		long before = own_value(total);

		read_scattered_pages(pages);
		steps[i] = (own_value(total) - before + unit / 2) / unit;
	}
	close(total);

	qsort(steps, NR_STEPS, sizeof(*steps), by_value);
	low = steps[NR_STEPS / 4];
	high = steps[NR_STEPS * 3 / 4];
	printf("count: %s, as the middle half of %d reads of %d counts each gave %d to %d\n",
	       high - low > 2 ? "sampled" : "rounded", NR_STEPS, STEP_COUNTS, low, high);
}

static void write_backs(void)
{
	struct subject writer = subject_new(), reader = subject_new();
	bool witness = controllers_open();
	long written, memory;

	worker_write(writer.w, 0);
	cache_flush();
	worker_write(writer.w, FILL);

	written = value_of(writer.total);
	worker_stream(reader.w, 2 * L3_SIZE);
	printf("write-back: the writer pays %ld%%, and the task that evicts %ld%%\n",
	       percent(value_of(writer.total) - written, FILL),
	       percent(value_of(reader.total) - 2 * L3_SIZE, FILL));

	written = value_of(writer.total);
	memory = controllers_bytes();
	worker_write(writer.w, 16 * L3_SIZE);
	if (witness)
		printf("controller: a writer's total_bytes is %ld%% of all memory traffic\n",
		       percent(value_of(writer.total) - written, controllers_bytes() - memory));
	else
		puts("controller: not tried, as perf has no PMU for it");
	subject_end(writer);
	subject_end(reader);
}

/* The kernel's reads set the register, so this need not write it. */
static void evtsel_scope(void)
{
	int other = -1, agreed = 0, tries = 20;
	struct subject s;

	for (int nth = 1; near_cpu(nth) >= 0; nth++)
		other = near_cpu(nth);
	if (other < 0 || !msr_present()) {
		puts("selector: not tried, as it needs the msr driver and two CPUs in an L3");
		return;
	}

	s = subject_new();
	worker_stream(s.w, MIB);
	pin(0, near_cpu(0));
	for (int i = 0; i < tries; i++) {
		value_of(i % 2 ? s.occupancy : s.total);
		agreed += msr_read(near_cpu(0), MSR_QM_EVTSEL) == msr_read(other, MSR_QM_EVTSEL);
	}
	printf("selector: two CPUs of an L3 have %s QM_EVTSEL (alike %d times of %d)\n",
	       agreed > tries * 3 / 4 ? "one" : "their own", agreed, tries);
	subject_end(s);
}

/* Only on request: a write to an MSR taints the kernel until it is restarted. */
static void unknown_rmid(void)
{
	unsigned int a, last_rmid, c, d;
	uint64_t select;
	char path[32];
	int fd;

	if (!getenv("CQM_WRITE_MSR") || !msr_present()) {
		puts("unknown RMID: not tried, as it needs the msr driver and CQM_WRITE_MSR=1");
		return;
	}

	__cpuid_count(0xf, 0, a, last_rmid, c, d);
	select = (last_rmid + 1ULL) << 32 | OCCUPANCY;
	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", near_cpu(0));
	fd = open(path, O_WRONLY);
	if (pwrite(fd, &select, sizeof(select), MSR_QM_EVTSEL) < 0)
		printf("unknown RMID: selecting it fails: %m\n");
	else
		printf("unknown RMID: it reads %#lx\n", msr_read(near_cpu(0), MSR_QM_CTR));
	close(fd);
}

static const char *group_name(int number)
{
	static char name[32];

	snprintf(name, sizeof(name), "mon_groups/%d", number);
	return name;
}

static bool is_unavailable(int number)
{
	char domain[32];

	snprintf(domain, sizeof(domain), "mon_L3_%02d", near_l3());
	return resctrl_read(group_name(number), domain, TOTAL_BYTES) == -ENODATA;
}

/*
 * Run in one new group after another, and count those that still have a counter. The
 * first loss would not tell the pool's size, as earlier RMIDs may have filled it.
 */
static void counter_pool(void)
{
	struct worker *w = worker_start(near_cpu(0));
	int nr, kept = 0, oldest = 0, slow_starts = 0;

	if (resctrl_mounted() || resctrl_mount(NULL)) {
		puts("pool: not tried, as it needs resctrl to itself");
		return;
	}
	for (nr = 0; nr < MAX_GROUPS && !resctrl_mkdir(group_name(nr)); nr++) {
		resctrl_enter(group_name(nr), w->tid);
		worker_stream(w, 64 * KIB);
		slow_starts += is_unavailable(nr);
	}
	for (int i = nr - 1; i >= 0; i--) {
		if (!is_unavailable(i)) {
			kept++;
			oldest = i;
		}
	}
	resctrl_umount();

	printf("first read: Unavailable for %d of %d groups\n", slow_starts, nr);
	if (kept == nr)
		printf("pool: no counter is lost with %d groups\n", nr);
	else
		printf("pool: %d of %d groups have kept a counter, the oldest of them group %d\n",
		       kept, nr, oldest + 1);
}

int main(void)
{
	setlinebuf(stdout);
	print_cpuid();
	if (!pmu_has(OCCUPANCY) || !pmu_has(TOTAL_BYTES)) {
		puts("The experiments need occupancy and bandwidth events.");
		return 0;
	}

	pin(0, topo()->cpus[topo()->nr_cpus - 1]);
	late_lines();
	hits();
	streaming_loop();
	kind_of_count();
	kind_of_write("bytes", write_bytes);
	kind_of_write("lines", write_lines);
	kind_of_write("strings", write_string);
	write_backs();
	evtsel_scope();
	unknown_rmid();
	counter_pool();
	workers_kill();
	return 0;
}
