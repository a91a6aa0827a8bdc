// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Lets tasks read the clock without a system call, which would be most of a run's work.
 *
 * The clock stands still while a task runs, so one page can hold it for all. Each reading takes a
 * moment, so that no two are equal. The task counts them in that page, and the kernel catches up
 * when it next has the processor. The kernel's own readings take no time.
 */
#include <asm/elf.h>
#include <linux/mm.h>
#include <linux/time-internal.h>
#include <linux/timekeeping.h>

#include "emud.h"

static struct emud_clock *clock;

static int __init emud_make_clock(void)
{
	clock = (void *)get_zeroed_page(GFP_KERNEL);
	return clock ? 0 : -ENOMEM;
}
subsys_initcall(emud_make_clock);

/* Puts the page below the vDSO. The caller holds the lock of the address space. */
int emud_map_clock(struct mm_struct *mm)
{
	static const struct vm_special_mapping mapping = { .name = "[vvar]" };
	unsigned long address = um_vdso_addr - PAGE_SIZE;
	unsigned long flags = VM_READ | VM_WRITE | VM_SHARED | VM_MAYREAD | VM_MAYWRITE | VM_MAYSHARE;
	struct vm_area_struct *area = _install_special_mapping(mm, address, PAGE_SIZE, flags, &mapping);

	if (IS_ERR(area))
		return PTR_ERR(area);
	return remap_pfn_range(area, address, __pa(clock) >> PAGE_SHIFT, PAGE_SIZE, PAGE_SHARED);
}

void emud_publish_clock(void)
{
	ktime_t now = ktime_get();

	clock->monotonic = now;
	clock->time_of_day = ktime_mono_to_real(now);
	clock->readings = 0;
}

/* The first step after a task has run its own code. */
void emud_catch_up(void)
{
	unsigned long readings = min_t(unsigned long, clock->readings, EMUD_MOST_READINGS);

	if (readings) {
		emud_count_polls(readings);
		time_travel_ndelay(readings * EMUD_READING_NS);
	}
}
