// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Shows the host which program is running, and takes its requests. The host has no other way in:
 * one that the guest had to poll would make a run depend on real time.
 */
#include <linux/init.h>
#include <linux/nsproxy.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/utsname.h>
#include <linux/vmstat.h>

#include <as-layout.h>
#include <kern_util.h>

#include "emud.h"

static struct emud_status unshared;
struct emud_status *emud_status = &unshared;

static int __init emud_start(void)
{
	emud_status = emud_map_status() ?: &unshared;
	emud_trap_instructions();
	return 0;
}
late_initcall(emud_start);

/* Users' programs have their node's host name, and emud's own processes have not. */
int emud_is_program(void)
{
	return current->nsproxy->uts_ns != &init_uts_ns;
}

static void take_requests(void)
{
	static unsigned long interrupts;

	if (interrupts != READ_ONCE(emud_status->interrupts)) {
		interrupts++;
		send_sig(SIGINT, init_pid_ns.child_reaper, 1);
	}
	if (READ_ONCE(emud_status->frozen) && emud_is_program()) {
		set_current_state(TASK_KILLABLE);
		schedule();
	}
}

static void publish(void)
{
	unsigned long unused = global_zone_page_state(NR_FREE_PAGES) << PAGE_SHIFT;
	unsigned long used = high_physmem - uml_physmem - unused;

	emud_status->peak_memory = max(emud_status->peak_memory, used);
	if (emud_is_program()) {
		strscpy(emud_status->node, utsname()->nodename);
		strscpy(emud_status->program, current->comm);
	}
	WRITE_ONCE(emud_status->host_process, emud_is_program() ? current->mm->context.id.pid : 0);
}

/* The last step before a task runs its own code again. */
void emud_before_resuming(void)
{
	take_requests();
	interrupt_end();
	publish();
	emud_publish_clock();
}
