// SPDX-License-Identifier: GPL-2.0
/*
 * Living beside a resctrl that knows nothing of us. See <linux/resctrl_lend.h>.
 *
 * While it does not monitor, all RMIDs are ours to borrow. While it does, none is, and the
 * module gives way: every CPU goes back to the RMID that resctrl has loaded, and every monitor
 * fails. It monitors whenever it is mounted, unless rdt= has turned all its events off.
 */

#include <linux/bitmap.h>
#include <linux/cpu.h>
#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/module.h>

#include <asm/setup.h>

#include "module.h"
#include "resctrl_ops.h"

static DEFINE_MUTEX(lend_mutex);

/* Under lend_mutex. */
static unsigned long *free_rmids;

static HLIST_HEAD(no_mounts);
static struct hlist_head *mounts __ro_after_init = &no_mounts;
static bool events_are_off __ro_after_init;
struct hlist_head *cqm_monitoring_mounts __read_mostly = &no_mounts;

/* A mount that has already ended must still fail the monitors that it has disturbed. */
enum { NOT_MONITORING, MONITORING, GIVING_WAY };
static atomic_t state;

static struct work_struct *give_way_work __ro_after_init;

static void give_way_irq_fn(struct irq_work *work)
{
	queue_work(cqm_wq, give_way_work);
}

static struct irq_work give_way_irq_work = IRQ_WORK_INIT_HARD(give_way_irq_fn);

/* The events that the kernel's command line leaves to resctrl. Naming one beats its "!". */
static unsigned int __init events_left_by(char *cmdline)
{
	static const char * const names[] = { "cmt", "mbmtotal", "mbmlocal" };
	unsigned int on = 0, off = 0;
	char *word, *option;

	while ((word = strsep(&cmdline, "\n ")) && strcmp(word, "--")) {
		if (!str_has_prefix(word, "rdt="))
			continue;

		word += strlen("rdt=");
		while ((option = strsep(&word, ","))) {
			bool negated = *option == '!';
			int i = match_string(names, ARRAY_SIZE(names), option + negated);

			if (i >= 0)
				*(negated ? &off : &on) |= BIT(CQM_OCCUPANCY + i);
		}
	}

	return cqm_caps.events & (on | ~off);
}

/* No module can ask resctrl. If the file cannot be read, take it that resctrl has events. */
static bool __init cmdline_turns_events_off(void)
{
	char *text __free(kfree) = kzalloc(COMMAND_LINE_SIZE + 1, GFP_KERNEL);
	struct file *file;
	loff_t pos = 0;

	if (!text)
		return false;

	file = filp_open("/proc/cmdline", O_RDONLY, 0);
	if (IS_ERR(file)) {
		pr_warn("cannot read /proc/cmdline, so the module gives way to resctrl whatever rdt= says\n");
		return false;
	}

	kernel_read(file, text, COMMAND_LINE_SIZE, &pos);
	filp_close(file, NULL);

	return !events_left_by(text);
}

/* @on_giving_way calls cqm_resctrl_give_way(). */
int __init cqm_resctrl_init(struct work_struct *on_giving_way)
{
	/* It is never a module, so the type stays and there is no reference to drop. */
	struct file_system_type *type;

	free_rmids = bitmap_zalloc(cqm_caps.nr_rmids, GFP_KERNEL);
	if (!free_rmids)
		return -ENOMEM;
	bitmap_set(free_rmids, 1, cqm_caps.nr_rmids - 1);

	give_way_work = on_giving_way;
	type = get_fs_type("resctrl");
	if (type)
		mounts = &type->fs_supers;
	events_are_off = cmdline_turns_events_off();
	if (!events_are_off)
		cqm_monitoring_mounts = mounts;

	return 0;
}

/* The probes are off, so nothing asks to give way any more. */
void cqm_resctrl_stop(void)
{
	irq_work_sync(&give_way_irq_work);
}

void cqm_resctrl_exit(void)
{
	bitmap_free(free_rmids);
}

/*
 * Somebody else has loaded an RMID. Was it resctrl? With all three events off it may still
 * have others, and then it monitors after all, until it is unmounted.
 */
bool cqm_resctrl_claims_rmid(void)
{
	if (hlist_empty(mounts))
		return false;

	WRITE_ONCE(cqm_monitoring_mounts, mounts);

	return true;
}

/* A CPU runs resctrl's RMID in place of ours. Any context. */
void cqm_resctrl_needs_way(void)
{
	if (atomic_read(&state) == MONITORING &&
	    atomic_cmpxchg(&state, MONITORING, GIVING_WAY) == MONITORING)
		irq_work_queue(&give_way_irq_work);
}

void cqm_resctrl_give_way(void)
{
	lockdep_assert_held(&lend_mutex);

	cqm_resctrl_client.give_way();
	scoped_guard(mutex, &cqm_mutex)
		cqm_forget_rmids();
	atomic_set(&state, NOT_MONITORING);
}

enum { IF_IT_MONITORS, IF_IT_ASSIGNS };

static const char * const advice[] = {
	[IF_IT_MONITORS] =
	"resctrl monitors, so the module gives way: unmount it. To have both, boot with rdt=!cmt,!mbmtotal,!mbmlocal or use the patch series",
	[IF_IT_ASSIGNS] =
	"resctrl has been left in mbm_event mode: write \"default\" to its info/L3_MON/mbm_assign_mode",
};

/* The caller starts a monitor unless this objects. */
const char *resctrl_lend_conflict(void)
{
	lockdep_assert_held(&lend_mutex);
	lockdep_assert_held(&cqm_mutex);

	if (events_are_off && hlist_empty(mounts))
		WRITE_ONCE(cqm_monitoring_mounts, &no_mounts);

	if (cqm_resctrl_monitors() || atomic_read(&state) == GIVING_WAY)
		return advice[IF_IT_MONITORS];
	if (cqm_counters_are_assigned())
		return advice[IF_IT_ASSIGNS];

	/* Otherwise the last run's RMIDs drain as in the series, which waits for the L2s. */
	if (READ_ONCE(cqm_others_use_rmids))
		cqm_forget_rmids();
	atomic_cmpxchg(&state, NOT_MONITORING, MONITORING);

	return NULL;
}

void resctrl_lend_lock(void)
{
	cpus_read_lock();
	mutex_lock(&lend_mutex);
}

bool resctrl_lend_trylock(void)
{
	if (!cpus_read_trylock())
		return false;

	mutex_lock(&lend_mutex);

	return true;
}

void resctrl_lend_unlock(void)
{
	mutex_unlock(&lend_mutex);
	cpus_read_unlock();
}

/* resctrl takes no notice of what an RMID holds, and we read each when we borrow it again. */
unsigned int resctrl_lend_threshold(void)
{
	return UINT_MAX;
}

unsigned int resctrl_nr_free_rmids(void)
{
	return cqm_resctrl_monitors() ? 0 : bitmap_weight(free_rmids, cqm_caps.nr_rmids);
}

void resctrl_lend_rmids(unsigned long *rmids, unsigned int max)
{
	unsigned int rmid;

	bitmap_zero(rmids, cqm_caps.nr_rmids);
	max = min(max, resctrl_nr_free_rmids());

	for_each_set_bit(rmid, free_rmids, cqm_caps.nr_rmids) {
		if (!max--)
			break;
		__clear_bit(rmid, free_rmids);
		__set_bit(rmid, rmids);
	}
}

bool resctrl_return_rmid(u32 rmid, bool next)
{
	__set_bit(rmid, free_rmids);

	return true;
}
