// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading: what is left in the registers, and many rounds under churn. */
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "module.h"

#define MSR_IA32_QM_EVTSEL	0xc8d

/* The selector is per CPU on AMD, and per L3 on Intel. */
static uint64_t selector_for(int cpu)
{
	return (uint64_t)(1 + topo()->l3_of[cpu]) << 32 | TOTAL_BYTES;
}

TEST_F(module, unloading_leaves_the_registers_as_they_were_found)
{
	struct events all;
	uint64_t pqr[MAX_CPUS];

	ASSERT_TRUE(eventually(!module_unload()));
	for (int cpu = 0; cpu < topo()->nr_cpus; cpu++) {
		msr_write(cpu, MSR_IA32_QM_EVTSEL, selector_for(cpu));
		/* A class of service as pqos sets it, past resctrl */
		msr_write(cpu, MSR_IA32_PQR_ASSOC, (uint64_t)(cpu % 3) << 32);
		pqr[cpu] = msr_read(cpu, MSR_IA32_PQR_ASSOC);
	}

	ASSERT_EQ(0, module_load());
	ASSERT_EQ(0, events_open(&all, TOTAL_BYTES, NO_DIR));
	for (int cpu = 0; cpu < topo()->nr_cpus; cpu++) {
		worker_move(self->w, cpu);
		worker_stream(self->w, STREAM);
		EXPECT_NE(0, RMID_OF(worker_pqr(self->w)));
		EXPECT_EQ(CLOSID_OF(pqr[cpu]), CLOSID_OF(worker_pqr(self->w)));
	}
	EXPECT_NEAR(sum(&all), topo()->nr_cpus * STREAM);
	events_close(&all);
	ASSERT_TRUE(eventually(!module_unload()));

	for (int cpu = 0; cpu < topo()->nr_cpus; cpu++) {
		EXPECT_EQ(pqr[cpu], msr_read(cpu, MSR_IA32_PQR_ASSOC));
		EXPECT_EQ(selector_for(cpu), msr_read(cpu, MSR_IA32_QM_EVTSEL));
		msr_write(cpu, MSR_IA32_PQR_ASSOC, 0);
	}
}

/* The actors know nothing of when the module comes and goes. Each repeats one of these. */
static struct cgroup *churned;
static int pmu;

/* A process is born, moves into a new cgroup and exits, and the cgroup is removed. */
static void churn_cgroups(void)
{
	char path[PATH_MAX];
	pid_t pid;

	snprintf(path, sizeof(path), "%s/%d", churned->path, getpid());
	if (mkdir(path, 0755))
		die("mkdir %s: %m", path);
	pid = fork();
	if (!pid)
		_exit(!!file_write("0", "%s/cgroup.procs", path));
	if (waitpid(pid, NULL, 0) < 0 || !eventually(!rmdir(path)))
		die("rmdir %s: %m", path);
}

/* Whatever opens holds the module, until it is closed with a child alive or just dead. */
static void churn_users(void)
{
	struct perf_event_attr attr = clock_attr();
	int fds[3];
	char text[4096];

	attr.type = pmu;
	attr.config = OCCUPANCY + random() % LAST_EVENT;
	attr.inherit = 1;
	fds[0] = event_open(&attr, 0, -1, -1, 0);
	fds[1] = event_open(&attr, churned->fd, 0, -1, PERF_FLAG_PID_CGROUP);
	fds[2] = device_watch(churned);
	if (!fork())
		_exit(0);
	file_read(text, sizeof(text), PMU_DIR "/status");
	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
	wait(NULL);
	usleep(random() % 50000);
}

static void churn_cpus(void)
{
	int cpu = topo()->cpus[1 + random() % (topo()->nr_cpus - 1)];

	for (int online = 0; online <= 1; online++) {
		if (cpu_set_online(cpu, online))
			die("cannot switch CPU %d", cpu);
		usleep(random() % 500000);
	}
}

static void (*const actors[])(void) = { churn_cgroups, churn_users, churn_cpus };

struct stage {
	atomic_bool stop;
	atomic_int steps[ARRAY_SIZE(actors)];
};

static pid_t start_actor(struct stage *stage, int index)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (!stage->stop) {
		actors[index]();
		stage->steps[index]++;
		usleep(20000);
	}
	_exit(0);
}

FIXTURE(churn) {};

FIXTURE_SETUP(churn)
{
	ASSERT_TRUE(pmu_is_module());
}

FIXTURE_TEARDOWN_PARENT(churn)
{
	restore_machine();
}

/* $CQM_ROUNDS rounds. In each a known load is counted, and in every fourth resctrl comes by. */
TEST_F_TIMEOUT(churn, every_load_counts_right, 3600)
{
	struct stage *stage = shared_alloc(sizeof(*stage));
	int rounds = atoi(getenv("CQM_ROUNDS") ?: "10");
	struct worker *w = worker_start(0);
	pid_t pids[ARRAY_SIZE(actors)];

	ASSERT_LT(0, rounds);
	churned = cgroup_top("churned");
	pmu = pmu_type();
	for (int i = 0; i < ARRAY_SIZE(actors); i++)
		pids[i] = start_actor(stage, i);

	for (int round = 0; round < rounds; round++) {
		int fd;

		ASSERT_TRUE(eventually(!module_unload()));
		ASSERT_EQ(0, module_load());
		ASSERT_TRUE(eventually(!has_given_way()));
		fd = open_task(TOTAL_BYTES, w->tid);
		worker_stream(w, STREAM);
		EXPECT_NEAR(event_value(fd), STREAM);
		if (round % 4 == 3) {
			ASSERT_EQ(0, resctrl_mount(NULL));
			ASSERT_TRUE(eventually(value_now(fd) == END_OF_FILE));
			ASSERT_EQ(0, resctrl_umount());
		}
		close(fd);
	}

	stage->stop = true;
	for (int i = 0; i < ARRAY_SIZE(actors); i++) {
		int status;

		ASSERT_EQ(pids[i], waitpid(pids[i], &status, 0));
		EXPECT_EQ(0, status);
	}
	TH_LOG("%d loads beside %d cgroups, %d users and %d CPUs that came and went", rounds,
	       stage->steps[0], stage->steps[1], stage->steps[2]);
}

CQM_TEST_MAIN
