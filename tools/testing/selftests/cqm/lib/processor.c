// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "processor.h"
#include "util.h"
#include "worker.h"

#define ONLINE_FILE		"/sys/devices/system/cpu/cpu%d/online"

bool cpu_can_unplug(int cpu)
{
	char text[8];

	return file_read(text, sizeof(text), ONLINE_FILE, cpu) > 0;
}

int cpu_set_online(int cpu, bool online)
{
	if (online && !cpu_can_unplug(cpu))
		return 0;
	return file_write(online ? "1" : "0", ONLINE_FILE, cpu);
}

int l3_set_online(int l3, bool online)
{
	const struct topology *t = topo();
	int err = 0;

	for (int i = 0; i < t->nr_cpus && !err; i++)
		if (l3 == ALL_L3S || l3 == t->l3_of[t->cpus[i]])
			err = cpu_set_online(t->cpus[i], online);
	return err;
}

bool msr_present(void)
{
	return !access("/dev/cpu/0/msr", R_OK);
}

static int msr_open(int cpu, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu);
	return open(path, flags | O_CLOEXEC);
}

uint64_t msr_read(int cpu, uint32_t msr)
{
	int fd = msr_open(cpu, O_RDONLY);
	uint64_t value;

	if (fd < 0 || pread(fd, &value, sizeof(value), msr) != sizeof(value))
		die("read MSR %#x of CPU %d: %m", msr, cpu);
	close(fd);
	return value;
}

void msr_write(int cpu, uint32_t msr, uint64_t value)
{
	int fd = msr_open(cpu, O_WRONLY);

	if (fd < 0 || pwrite(fd, &value, sizeof(value), msr) != sizeof(value))
		die("write MSR %#x of CPU %d: %m", msr, cpu);
	close(fd);
}

/* The argument's slot is shared with the caller, so it can take the answer. */
static void do_read_assoc(struct worker *w, long unused)
{
	w->arg = msr_read(sched_getcpu(), MSR_IA32_PQR_ASSOC);
}

static uint64_t worker_assoc(struct worker *w)
{
	worker_call(w, do_read_assoc, 0);
	return w->arg;
}

uint32_t worker_rmid(struct worker *w)
{
	return worker_assoc(w);
}

uint32_t worker_closid(struct worker *w)
{
	return worker_assoc(w) >> 32;
}
