/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of the module add to the selftests' library. */
#ifndef MODULE_H
#define MODULE_H

#include <sched.h>
#include <sys/syscall.h>

#include "device.h"
#include "emulated.h"
#include "lib/fixtures.h"

#define DEVICE		"/dev/intel_cqm"
/* What event_value() returns for that */
#define END_OF_FILE	(-ENODATA)

/* These return 0 or -errno. scripts/vm sets $CQM_MODULE. */
static inline int module_load(void)
{
	int fd = open(getenv("CQM_MODULE") ?: "", O_RDONLY | O_CLOEXEC), err;

	if (fd < 0)
		die("open $CQM_MODULE: %m");
	err = syscall(SYS_finit_module, fd, "", 0) ? -errno : 0;
	close(fd);
	return err;
}

static inline int module_unload(void)
{
	return syscall(SYS_delete_module, "intel_cqm", O_NONBLOCK) ? -errno : 0;
}

/* A number from the module's own lines of the status file */
static inline int64_t module_status(const char *key)
{
	char text[8192];

	file_read(text, sizeof(text), PMU_DIR "/status");
	return line_value(text, key);
}

static inline bool has_given_way(void)
{
	return module_status("resctrl_monitoring") == 1;
}

/* As event_value(), but with no wait for the module to catch up */
static inline int64_t value_now(int fd)
{
	struct reading reading;
	ssize_t len = read(fd, &reading, sizeof(reading));

	return len < 0 ? -errno : len ? (int64_t)reading.value : END_OF_FILE;
}

/* Returns an fd of the device that keeps the subtree of @cgroup monitored, or -errno. */
static inline int device_watch(const struct cgroup *cgroup)
{
	int fd = open(DEVICE, O_RDONLY | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	if (!ioctl(fd, CQM_IOC_WATCH_SUBTREE, cgroup->fd))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* As cgroup_stat(), from the device @fd */
static inline int64_t device_stat(int fd, const struct cgroup *cgroup, int l3, const char *key)
{
	char text[8192] = "";
	struct cqm_stat_request request = { cgroup->fd, sizeof(text) - 1, (uintptr_t)text };

	return ioctl(fd, CQM_IOC_STAT, &request) < 0 ? -errno : stat_value(text, l3, key);
}

static inline void do_read_pqr(struct worker *w, long unused)
{
	w->arg = emulator(CHANNEL_PQR, sched_getcpu(), 0, 0);
}

/* IA32_PQR_ASSOC, as a pinned worker finds it when it runs */
static inline uint64_t worker_pqr(struct worker *w)
{
	worker_call(w, do_read_pqr, 0);
	return w->arg;
}

#define RMID_OF(pqr)	((uint32_t)(pqr))
#define CLOSID_OF(pqr)	((uint32_t)((pqr) >> 32))

/* In place of cqm_setup_aside() */
static inline void setup_aside(struct __test_metadata *_metadata)
{
	ASSERT_TRUE(pmu_is_module());
	ASSERT_TRUE(eventually(!has_given_way()));
	cqm_setup_aside(_metadata);
}

/* In place of cqm_teardown(). It undoes whatever any of these tests does to the machine. */
static inline void restore_machine(void)
{
	emulator(CHANNEL_ERROR, CHANNEL_ALL, CHANNEL_ALL, 0);
	if (l3_set_online(ALL_L3S, true))
		die("cannot bring the CPUs online");
	resctrl_teardown();
	if (!pmu_present() && module_load())
		die("cannot load the module again");
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"

/* self->w is a worker process on near_cpu(0), in self->cgroup. */
FIXTURE(module) {
	struct worker *w;
	struct cgroup *cgroup;
};

FIXTURE_SETUP(module)
{
	setup_aside(_metadata);
	self->cgroup = cgroup_top("top");
	self->w = worker_in(self->cgroup, near_cpu(0));
}

FIXTURE_TEARDOWN_PARENT(module)
{
	restore_machine();
}

#pragma GCC diagnostic pop

#endif
