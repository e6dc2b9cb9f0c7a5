// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's init: enter the host's file system and run the job that
 * scripts/vm put in the initramfs.
 *
 * The job's output and status leave through I/O ports. Those need no driver
 * and raise no interrupt, and they still work after a suspend, which 9p does
 * not survive.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* scripts/vm puts a device at each of these. */
#define PORT_STDOUT	0x500
#define PORT_STDERR	0x501
#define PORT_STATUS	0x502
#define PORT_EXIT	0x504

#define NINEP		"trans=virtio,version=9p2000.L,msize=512000"
#define PIPE_SIZE	65536

struct job {
	char **argv;
	char **env;
	char **shares;
	char *cwd;
	char *module_dir;
	bool terminal;
};

/* The kernel panics when init exits, and scripts/vm then shows the console. */
static void check(bool ok, const char *what)
{
	if (!ok) {
		fprintf(stderr, "init: %s: %m\n", what);
		exit(1);
	}
}

/* Read a file of NUL-terminated strings into a NULL-terminated array. */
static char **read_list(const char *path)
{
	FILE *file = fopen(path, "r");
	char **list = NULL;

	check(file, path);
	for (size_t n = 0;; n++) {
		size_t size = 0;

		list = reallocarray(list, n + 1, sizeof(*list));
		check(list, path);
		list[n] = NULL;
		if (getdelim(&list[n], &size, '\0', file) < 0) {
			list[n] = NULL;
			fclose(file);
			return list;
		}
	}
}

static void mount_at(const char *dir, const char *type, const char *source, const char *options)
{
	mkdir(dir, 0755);
	check(!mount(source, dir, type, 0, options), dir);
}

static void load_modules(char **paths)
{
	/* Ours reads the kernel's command line there. */
	mount_at("/proc", "proc", "proc", NULL);

	for (; *paths; paths++) {
		int fd = open(*paths, O_RDONLY);

		check(fd >= 0 && !syscall(SYS_finit_module, fd, "", 0), *paths);
		close(fd);
	}
}

static void enter_host_root(void)
{
	mount_at("/host", "9p", "host", NINEP ",cache=loose");
	mount_at("/scratch", "tmpfs", "tmpfs", NULL);
	check(!mkdir("/scratch/upper", 0755) && !mkdir("/scratch/work", 0755), "/scratch");
	mount_at("/merged", "overlay", "overlay",
		 "lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work,xino=off");
	check(!chdir("/merged") && !mount(".", "/", NULL, MS_MOVE, NULL) && !chroot("."),
	      "switching root");
}

static void enable_perf_event_controller(void)
{
	/*
	 * The perf_event controller is on in cgroup v2 only once the root's
	 * controls have been applied. Lending it to a v1 hierarchy does that,
	 * when that hierarchy dies, which happens in the background.
	 */
	static const char file[] = "/proc/self/cgroup";
	char text[256];
	ssize_t len;

	mount_at("/sys/fs/cgroup", "cgroup", "cgroup", "perf_event");
	check(!umount("/sys/fs/cgroup"), "cgroup v1");
	do {
		int fd = open(file, O_RDONLY);

		usleep(1000);
		len = read(fd, text, sizeof(text));
		check(len >= 0, file);
		close(fd);
	} while (memmem(text, len, "perf_event", strlen("perf_event")));
}

static void mount_cgroup2(void)
{
	/* The kernel hands init the arguments that it does not know. */
	if (!getenv("fresh_cgroups"))
		enable_perf_event_controller();
	mount_at("/sys/fs/cgroup", "cgroup2", "cgroup2", NULL);
}

static void mount_all(const struct job *job)
{
	enter_host_root();
	mount_at("/proc", "proc", "proc", NULL);
	mount_at("/sys", "sysfs", "sysfs", NULL);
	mount_at("/sys/kernel/debug", "debugfs", "debugfs", NULL);
	mount_at("/dev", "devtmpfs", "devtmpfs", NULL);
	mount_at("/dev/pts", "devpts", "devpts", NULL);
	mount_at("/dev/shm", "tmpfs", "tmpfs", NULL);
	mount_at("/run", "tmpfs", "tmpfs", "mode=755");
	mount_at("/run/lock", "tmpfs", "tmpfs", NULL);
	mount_cgroup2();
	check(!symlink("/proc/self/fd", "/dev/fd") && !symlink("fd/0", "/dev/stdin") &&
	      !symlink("fd/1", "/dev/stdout") && !symlink("fd/2", "/dev/stderr"), "/dev/fd");

	if (job->module_dir) {
		mkdir("/lib/modules", 0755);
		check(!mount(job->module_dir, "/lib/modules", NULL, MS_BIND, NULL),
		      job->module_dir);
	}

	for (int i = 0; job->shares[i]; i++) {
		char tag[32];

		snprintf(tag, sizeof(tag), "share%d", i);
		mount_at(job->shares[i], "9p", tag, NINEP);
	}
}

static void raise_loopback(void)
{
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	check(!ioctl(fd, SIOCSIFFLAGS, &lo), "lo");
	close(fd);
}

static void read_port(int fd, void *buf, size_t size)
{
	while (size) {
		ssize_t len = read(fd, buf, size);

		check(len >= 0, "reading the input");
		/* The host has not connected yet. */
		if (!len)
			usleep(1000);
		buf += len;
		size -= len;
	}
}

/*
 * Return the job's standard input. The host's comes through a virtio port, in
 * chunks that each start with their length, because closing such a port loses
 * what is in flight. An empty chunk is the end.
 */
static int open_input(void)
{
	static char buf[USHRT_MAX];
	unsigned short len;
	glob_t port;
	int ends[2];
	int fd;

	if (!getenv("cqm_stdin"))
		return open("/dev/null", O_RDONLY | O_CLOEXEC);

	check(!pipe2(ends, O_CLOEXEC), "pipe");
	if (fork()) {
		close(ends[1]);
		return ends[0];
	}
	close(ends[0]);
	while (glob("/dev/vport*", 0, NULL, &port))
		usleep(1000);
	fd = open(port.gl_pathv[0], O_RDONLY);
	check(fd >= 0, port.gl_pathv[0]);
	do {
		read_port(fd, &len, sizeof(len));
		read_port(fd, buf, len);
	} while (len && write(ends[1], buf, len) == len);
	exit(0);
}

static pid_t start(const struct job *job, int in, int out, int err)
{
	pid_t pid = fork();
	sigset_t none;

	check(pid >= 0, "fork");
	if (pid)
		return pid;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	if (job->terminal) {
		in = open("/dev/ttyS1", O_RDWR | O_CLOEXEC);
		out = in;
		err = in;
	}
	dup2(in, STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);

	if (chdir(job->cwd)) {
		fprintf(stderr, "vm: %s: %m\n", job->cwd);
		exit(126);
	}
	environ = job->env;
	execvp(job->argv[0], job->argv);
	fprintf(stderr, "vm: %s: %m\n", job->argv[0]);
	exit(errno == ENOENT ? 127 : 126);
}

static void relay(int fd, int port)
{
	static char buf[PIPE_SIZE];
	ssize_t len = read(fd, buf, sizeof(buf));

	if (len > 0)
		outsb(port, buf, len);
}

static void output_pipe(int ends[2])
{
	check(!pipe2(ends, O_CLOEXEC) && !fcntl(ends[0], F_SETFL, O_NONBLOCK), "pipe");
}

/* Run the job, reap orphans meanwhile, and return its status as a shell would. */
static int run(const struct job *job)
{
	int in = open_input();
	int out[2], err[2];
	int children;
	sigset_t set;
	pid_t pid;

	output_pipe(out);
	output_pipe(err);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	children = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	pid = start(job, in, out[1], err[1]);

	/* Not earlier: the job would inherit the bitmap, and switch more slowly. */
	check(!ioperm(PORT_STDOUT, PORT_EXIT - PORT_STDOUT + 1, 1), "ioperm");

	for (;;) {
		struct pollfd fds[] = {
			{ .fd = out[0], .events = POLLIN },
			{ .fd = err[0], .events = POLLIN },
			{ .fd = children, .events = POLLIN },
		};
		struct signalfd_siginfo info;
		int status = 0;
		pid_t dead = 0;

		poll(fds, 3, -1);
		if (read(children, &info, sizeof(info)) > 0) {
			do
				dead = waitpid(-1, &status, WNOHANG);
			while (dead > 0 && dead != pid);
		}
		relay(out[0], PORT_STDOUT);
		relay(err[0], PORT_STDERR);
		if (dead == pid)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
}

int main(void)
{
	const struct rlimit files = { 65536, 1 << 20 };
	const struct job job = {
		.argv = read_list("/argv"),
		.env = read_list("/env"),
		.shares = read_list("/shares"),
		.cwd = read_list("/cwd")[0],
		.module_dir = read_list("/module-dir")[0],
		.terminal = getenv("cqm_terminal"),
	};

	load_modules(read_list("/modules"));
	mount_all(&job);
	raise_loopback();
	check(!sethostname("guest", strlen("guest")), "sethostname");
	check(!setrlimit(RLIMIT_NOFILE, &files), "setrlimit");

	outb(run(&job), PORT_STATUS);
	outb(0, PORT_EXIT);
	return 0;
}
