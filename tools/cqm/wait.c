// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "wait.h"

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

static int stopping;
static sigset_t waking;
static struct pollfd input = { .fd = -1, .events = POLLIN };

static void on_stop(int number)
{
	WRITE_ONCE(stopping, true);
}

void wait_init(bool terminal)
{
	/* Without a terminal to restore, a second signal ends a write that is stuck. */
	struct sigaction old, action = {
		.sa_handler = on_stop, .sa_flags = SA_RESTART | (terminal ? 0 : SA_RESETHAND),
	};

	sigemptyset(&waking);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
		/* Respect nohup. */
		sigaction(stop_signals[i], NULL, &old);
		if (stop_signals[i] != SIGHUP || old.sa_handler != SIG_IGN)
			sigaction(stop_signals[i], &action, NULL);
		sigaddset(&waking, stop_signals[i]);
	}
	if (terminal) {
		sigset_t resize;

		input.fd = STDIN_FILENO;
		/* Let it in only while we wait, or a resize just before would go unseen. */
		sigemptyset(&resize);
		sigaddset(&resize, SIGWINCH);
		sigprocmask(SIG_BLOCK, &resize, NULL);
	}
}

enum woken wait_until(s64 deadline)
{
	s64 left = max(deadline - now_ns(), (s64)0);
	struct timespec timeout = { left / NSEC_PER_SEC, left % NSEC_PER_SEC };
	sigset_t before, none;
	int ready = 0;

	sigemptyset(&none);
	sigprocmask(SIG_BLOCK, &waking, &before);
	if (!READ_ONCE(stopping))
		ready = ppoll(&input, 1, &timeout, &none);
	sigprocmask(SIG_SETMASK, &before, NULL);

	if (READ_ONCE(stopping) || (ready > 0 && input.revents & ~POLLIN))
		return WOKEN_TO_STOP;
	return ready ? WOKEN_BY_TERMINAL : WOKEN_BY_TIME;
}

s64 next_refresh(s64 due, s64 delay)
{
	/* After a stall, do not catch up with intervals too short to mean anything. */
	return max(due + delay, now_ns() + delay / 2);
}
