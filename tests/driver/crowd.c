// SPDX-License-Identifier: GPL-2.0
/*
 * The members share the test's memory, even those that are processes: that
 * makes thousands of them cheap. They have no thread-local storage of their
 * own, so they make their system calls without libc, which would set errno.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "crowd.h"

#define GUEST_MEMORY	(2048 * MIB)
#define ARENA_SIZE	(64 * MIB)
#define NR_CHUNKS	(ARENA_SIZE / CHUNK)
#define LINE_SIZE	64
#define PAGE_BYTES	(4 * KIB)
#define STACK_SIZE	(8 * KIB)
#define MAX_MEMBERS	16384
#define SMT_ACTIVE	"/sys/devices/system/cpu/smt/active"

/* In place of an owner, while a member is deciding on a chunk or going over it */
#define IN_USE		USHRT_MAX

static struct {
	char *arena;
	uint32_t physical[NR_CHUNKS];
	/* An index into members[], where 0 is nobody */
	atomic_ushort owner[CROWD_L3S][NR_CHUNKS];
	atomic_uint cursor[CROWD_L3S];
	atomic_int busy;	/* members that have turns left */
	int64_t memory_at_start[CROWD_L3S];
	int traits, nr_members;
	struct member members[MAX_MEMBERS];
	struct {
		alignas(PAGE_BYTES) char bytes[STACK_SIZE];
	} stacks[MAX_MEMBERS];
} *all;

static long raw_syscall(long number, long a, long b, long c, long d)
{
	register long r10 asm("r10") = d;

	asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10)
		     : "rcx", "r11", "memory");
	return number;
}

static long futex(atomic_int *word, int op, int value, const struct timespec *timeout)
{
	return raw_syscall(SYS_futex, (long)word, op | FUTEX_PRIVATE_FLAG, value, (long)timeout);
}

/* @op is CHANNEL_HELD or CHANNEL_CACHED. */
static int64_t chunk_bytes(enum channel_op op, int l3, int chunk)
{
	return channel(op, l3, 0, channel_range(all->physical[chunk], CHUNK));
}

static int64_t held(int l3, int chunk)
{
	return chunk_bytes(CHANNEL_HELD, l3, chunk);
}

static int64_t cached(int l3, int chunk)
{
	return chunk_bytes(CHANNEL_CACHED, l3, chunk);
}

bool model_has(enum channel_trait trait)
{
	return channel(CHANNEL_TRAITS, 0, 0, 0) & trait;
}

/* What @m has read from memory, to fill its chunks in @l3 */
static int64_t fetched(const struct member *m, int l3)
{
	return m->writes && all->traits & CHANNEL_WHOLE_LINE_WRITES ? 0 : m->filled[l3];
}

static void go_over(struct member *m, int chunk, int64_t bytes)
{
	char *line = all->arena + chunk * CHUNK, *end = line + bytes;

	if (m->writes)
		for (; line < end; line += LINE_SIZE)
			asm volatile("movb $1, %0" : "=m"(*line));
	else
		for (; line < end; line += LINE_SIZE)
			asm volatile("" : : "r"(*line));
}

static bool take_chunk(struct member *m, int l3, int64_t bytes)
{
	int chunk = all->cursor[l3]++ % NR_CHUNKS;
	atomic_ushort *owner = &all->owner[l3][chunk];
	unsigned short last = *owner;

	if (last == IN_USE || all->members[last].resident ||
	    !atomic_compare_exchange_strong(owner, &last, IN_USE))
		return false;
	if (cached(l3, chunk)) {
		*owner = last;
		return false;
	}
	go_over(m, chunk, bytes);
	m->filled[l3] += bytes;
	*owner = m - all->members;
	return true;
}

struct look {
	int64_t switches, others;
};

/* Writes of the RMID would not do: the next task can take over the very RMID that is loaded. */
static int64_t own_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* What the CPU has fetched since the @last look was for this member, unless another task ran. */
static void note_strays(struct member *m, int l3, struct look *last)
{
	struct look now = { .switches = own_switches() };

	now.others = channel_stat(m->cpu, CHANNEL_FETCHED_KIB) * KIB - fetched(m, l3);
	if (own_switches() == last->switches)
		m->stray[l3] += now.others - last->others;
	*last = now;
}

void member_take_turn(struct member *m)
{
	int l3 = topo()->l3_of[m->cpu];
	struct look last = { .switches = -1 };
	int64_t left = m->bytes;

	note_strays(m, l3, &last);
	for (int chunk = 0; m->resident && chunk < NR_CHUNKS; chunk++) {
		if (all->owner[l3][chunk] != m - all->members)
			continue;
		m->filled[l3] += CHUNK - cached(l3, chunk);
		go_over(m, chunk, CHUNK);
		left -= CHUNK;
	}
	while (left > 0) {
		if (take_chunk(m, l3, MIN(left, CHUNK)))
			left -= CHUNK;
		if (left > 0 && left % (8 * CHUNK) == 0)
			note_strays(m, l3, &last);
	}
	note_strays(m, l3, &last);
	m->taken[l3]++;
}

static __noreturn void live(struct member *m)
{
	uint64_t cpus = 1ULL << m->cpu;

	raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0);
	raw_syscall(SYS_sched_setaffinity, 0, sizeof(cpus), (long)&cpus, 0);
	for (;;) {
		while (!m->turns)
			futex(&m->turns, FUTEX_WAIT, 0, NULL);
		(m->instead ?: member_take_turn)(m);
		if (--m->turns)
			raw_syscall(SYS_sched_yield, 0, 0, 0, 0);
		else if (!--all->busy)
			futex(&all->busy, FUTEX_WAKE, 1, NULL);
	}
}

/* libc has no clone3(), and only that starts a task inside a cgroup. */
static void spawn(struct member *m, uint64_t flags)
{
	struct clone_args args = {
		.flags = flags | CLONE_VM | CLONE_FILES | CLONE_FS,
		.exit_signal = flags & CLONE_THREAD ? 0 : SIGCHLD,
		.stack = (uintptr_t)&all->stacks[m - all->members],
		.stack_size = STACK_SIZE,
		.cgroup = flags & CLONE_INTO_CGROUP ? m->cgroup->fd : 0,
	};
	long result = SYS_clone3;

	m->turns = 1;
	all->busy++;
	asm volatile("syscall; test %%rax, %%rax; jnz 1f; mov %%rbx, %%rdi; call *%%rdx; 1:"
		     : "+a"(result) : "D"(&args), "S"(sizeof(args)), "b"(m), "d"(live)
		     : "rcx", "r11", "memory");
	if (result < 0)
		die("clone3: %s", strerror(-result));
	m->tid = result;
}

/* Nothing moves a huge page, so the addresses stay true. */
static void locate_chunks(void)
{
	static uint64_t pages[ARENA_SIZE / PAGE_BYTES];
	int fd = open("/proc/self/pagemap", O_RDONLY);
	int per_chunk = CHUNK / PAGE_BYTES;

	if (pread(fd, pages, sizeof(pages), (uintptr_t)all->arena / PAGE_BYTES * sizeof(*pages)) !=
	    sizeof(pages))
		die("read the page map: %m");
	close(fd);
	for (size_t page = 0; page < ARRAY_SIZE(pages); page++) {
		if (pages[page] != pages[page - page % per_chunk] + page % per_chunk)
			die("the arena is not in huge pages");
		if (page % per_chunk == 0)
			all->physical[page / per_chunk] = pages[page] * PAGE_BYTES;
	}
}

static void init(void)
{
	all = mmap(NULL, sizeof(*all), PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (all == MAP_FAILED)
		die("mmap: %m");
	/* Without a policy, NUMA balancing has some member copy a huge page, outside its turns. */
	bind_to_node(all, sizeof(*all), LOCAL_NODE);
	all->arena = (char *)region_new(ARENA_SIZE, LOCAL_NODE)->base;
	all->nr_members = 1;
	/* After a fork(), a write would move the page. */
	if (madvise(all->arena, ARENA_SIZE, MADV_DONTFORK) ||
	    madvise(all, sizeof(*all), MADV_DONTFORK))
		die("madvise: %m");
	locate_chunks();
	if (topo()->nr_l3s > CROWD_L3S || held(0, 0) < 0)
		die("a crowd needs the emulator, with at most %d L3s", CROWD_L3S);
	all->traits = channel(CHANNEL_TRAITS, 0, 0, 0);
}

static int deal_cpu(int cpu, int nth)
{
	if (cpu == NEAR_CPUS)
		return near_cpu(nth % (topo()->nr_cpus / topo()->nr_l3s));
	return cpu == ANY_CPU ? topo()->cpus[nth % topo()->nr_cpus] : cpu;
}

static struct crowd crowd_alloc(int nr, int cpu)
{
	struct crowd crowd = { .nr = nr };

	if (!all)
		init();
	crowd.first = &all->members[all->nr_members];
	all->nr_members += nr;
	if (all->nr_members > MAX_MEMBERS)
		die("too many members");
	for (int i = 0; i < nr; i++)
		crowd.first[i].cpu = deal_cpu(cpu, i);
	return crowd;
}

struct crowd crowd_in_cgroups(const struct cgroup *parent, int nr, int cpu)
{
	struct crowd crowd = crowd_alloc(nr, cpu);
	char name[24];

	for_each_member(crowd) {
		snprintf(name, sizeof(name), "%td", m - all->members);
		m->cgroup = cgroup_new(parent, name);
		spawn(m, CLONE_INTO_CGROUP);
		/* Thousands of them would pass the usual limit on open files. */
		close(m->cgroup->fd);
		m->cgroup->fd = -1;
	}
	crowd_wait();
	return crowd;
}

static void spawn_siblings(struct member *first)
{
	for (struct member *m = first + 1; m <= first->last_thread; m++)
		spawn(m, CLONE_THREAD | CLONE_SIGHAND);
}

struct crowd crowd_of_threads(struct cgroup *cgroup, int nr, int cpu)
{
	struct crowd crowd = crowd_alloc(nr, cpu);
	struct member *first = crowd.first;

	first->cgroup = cgroup;
	first->last_thread = first + nr - 1;
	first->instead = spawn_siblings;
	spawn(first, cgroup ? CLONE_INTO_CGROUP : 0);
	crowd_wait();
	first->instead = NULL;
	return crowd;
}

struct member *member_born_busy(struct cgroup *cgroup, int cpu, int64_t bytes)
{
	struct member *m = crowd_alloc(1, cpu).first;

	m->cgroup = cgroup;
	m->bytes = bytes;
	spawn(m, CLONE_INTO_CGROUP);
	return m;
}

struct member *member_inline(int cpu, int64_t bytes)
{
	struct member *m = crowd_alloc(1, cpu).first;

	m->bytes = bytes;
	member_take_turn(m);
	return m;
}

void member_move(struct member *m, int cpu)
{
	m->cpu = cpu;
	pin(m->tid, cpu);
}

void member_end(struct member *m)
{
	if (kill(m->tid, SIGKILL) || waitpid(m->tid, NULL, 0) < 0)
		die("end member %d: %m", m->tid);
	m->tid = 0;
}

void crowd_set_bytes(struct crowd crowd, int64_t bytes)
{
	for_each_member(crowd)
		m->bytes = bytes;
}

void crowd_begin(struct crowd crowd, int turns)
{
	all->busy += crowd.nr;
	for_each_member(crowd) {
		m->turns = turns;
		futex(&m->turns, FUTEX_WAKE, 1, NULL);
	}
}

void crowd_wait(void)
{
	const struct timespec patience = { .tv_sec = DEADLINE_SEC };
	int busy;

	while ((busy = all->busy))
		if (futex(&all->busy, FUTEX_WAIT, busy, &patience) == -ETIMEDOUT &&
		    busy == all->busy)
			die("%d members make no progress", busy);
}

void crowd_run(struct crowd crowd, int turns)
{
	crowd_begin(crowd, turns);
	crowd_wait();
}

void crowd_rounds(struct crowd crowd, int rounds)
{
	static int round;

	for (; rounds; rounds--, round++) {
		int64_t end = now_ns() + 1000000000 / ROUNDS_PER_SEC;

		/*
		 * The first on a CPU pays for fetching the scheduler's data, up to 70 KiB
		 * before its turn begins. The truth lacks that, so each is first in turn.
		 */
		for (int i = 0; i < crowd.nr; i++) {
			struct member *m = crowd.first + (round + i) % crowd.nr;

			if (m->period && (round + (m - all->members)) % m->period == 0)
				crowd_begin(alone(m), 1);
		}
		crowd_wait();
		usleep(MAX(end - now_ns(), 0) / 1000);
	}
}

void crowd_stop(struct crowd crowd)
{
	for_each_member(crowd)
		m->turns = 1;
	crowd_wait();
}

void crowds_kill(void)
{
	for (int i = 1; all && i < all->nr_members; i++)
		if (all->members[i].tid)
			kill(all->members[i].tid, SIGKILL);
}

void crowds_forget(void)
{
	memset(all->owner, 0, sizeof(all->owner));
	for (int i = 1; i < all->nr_members; i++) {
		memset(all->members[i].filled, 0, sizeof(all->members[i].filled));
		memset(all->members[i].stray, 0, sizeof(all->members[i].stray));
		memset(all->members[i].taken, 0, sizeof(all->members[i].taken));
	}
	for (int l3 = 0; l3 < topo()->nr_l3s; l3++)
		all->memory_at_start[l3] = channel(CHANNEL_MEMORY, l3, 0, 0);
}

static int64_t crowd_bytes(enum channel_op op, struct crowd crowd, int l3)
{
	unsigned int first = crowd.first - all->members;
	int64_t sum = 0;

	for (int id = 0; id < topo()->nr_l3s; id++) {
		if ((l3 != ALL_L3S && l3 != id) || (crowd.nr == 1 && !crowd.first->filled[id]))
			continue;
		for (int chunk = 0; chunk < NR_CHUNKS; chunk++)
			if (all->owner[id][chunk] - first < (unsigned int)crowd.nr)
				sum += chunk_bytes(op, id, chunk);
	}
	return sum;
}

int64_t true_occupancy(struct crowd crowd, int l3)
{
	return crowd_bytes(CHANNEL_HELD, crowd, l3);
}

int64_t true_cached(struct crowd crowd, int l3)
{
	return crowd_bytes(CHANNEL_CACHED, crowd, l3);
}

int64_t late_lines(void)
{
	static int cores;

	if (!cores)
		cores = topo()->nr_cpus / topo()->nr_l3s / (file_number(SMT_ACTIVE) ? 2 : 1);
	return cores * topo()->l2_extra;
}

int64_t occupancy_outside_chunks(int l3)
{
	int64_t sum = channel(CHANNEL_HELD, l3, 0, channel_range(0, GUEST_MEMORY));

	for (int chunk = 0; chunk < NR_CHUNKS; chunk++)
		sum -= held(l3, chunk);
	return sum;
}

int64_t true_traffic(struct crowd crowd, int l3)
{
	int64_t sum = 0;

	for_each_member(crowd) {
		for (int id = 0; id < topo()->nr_l3s; id++) {
			if (l3 != ALL_L3S && l3 != id)
				continue;
			sum += fetched(m, id);
			/* What it wrote has gone back to memory, unless it is still there. */
			if (m->writes)
				sum += m->filled[id] - true_cached(alone(m), id);
		}
	}
	return sum;
}

int64_t stray_traffic(struct crowd crowd, int l3)
{
	int64_t sum = 0;

	for_each_member(crowd)
		for (int id = 0; id < topo()->nr_l3s; id++)
			if (l3 == ALL_L3S || l3 == id)
				sum += m->stray[id];
	return sum;
}

int turns_taken(struct crowd crowd, int l3)
{
	int sum = 0;

	for_each_member(crowd)
		sum += m->taken[l3];
	return sum;
}

int64_t traffic_between_turns(int l3)
{
	struct crowd everybody = { all->members + 1, all->nr_members - 1 };
	int64_t known = true_traffic(everybody, l3) + stray_traffic(everybody, l3);

	return channel(CHANNEL_MEMORY, l3, 0, 0) - all->memory_at_start[l3] - known;
}
