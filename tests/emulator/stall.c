// SPDX-License-Identifier: GPL-2.0
/*
 * For LD_PRELOAD. A busy host tends to stop a thread just after it has given up a
 * lock, as that wakes another. This does so to QEMU's threads, often and for long.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#define UNLOCKS_BETWEEN_STALLS	1009
#define STALL_US		50000

static typeof(pthread_mutex_unlock) *real_unlock;

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	static __thread unsigned int unlocks;
	int err;

	if (!real_unlock)
		real_unlock = dlsym(RTLD_NEXT, __func__);
	err = real_unlock(mutex);
	if (++unlocks % UNLOCKS_BETWEEN_STALLS == 0)
		usleep(STALL_US);
	return err;
}
