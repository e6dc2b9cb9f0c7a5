// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that compat.h promises on older kernels.
 */

#ifndef HAS_STRUCT_SYSCORE

#undef syscore_ops

static const struct cqm_sleep_ops *registered;

static int suspend(void)
{
	return registered->suspend(NULL);
}

static void resume(void)
{
	registered->resume(NULL);
}

static struct syscore_ops old_ops = { .suspend = suspend, .resume = resume };

void register_syscore(struct syscore *syscore)
{
	registered = syscore->ops;
	register_syscore_ops(&old_ops);
}

void unregister_syscore(struct syscore *syscore)
{
	unregister_syscore_ops(&old_ops);
}

#endif
