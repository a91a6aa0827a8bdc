// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Reading the clock, as it runs in a task's own process. It is the start of um_vdso.c.
 * clock.c is the kernel's side.
 */
#include <asm/page.h>
#include <linux/time.h>

#include "emud.h"

/* The page below the one that holds this code. */
static __always_inline struct emud_clock *shared_clock(void)
{
	unsigned long here;

	asm("lea 0(%%rip), %0" : "=r"(here));
	return (void *)((here & PAGE_MASK) - PAGE_SIZE);
}

/* In nanoseconds. It is negative if the kernel has to be asked. */
static __always_inline long read_clock(clockid_t id)
{
	struct emud_clock *clock = shared_clock();
	unsigned long readings;
	long start;

	/* The page may fault once. The clock can move meanwhile, so nothing is read before that. */
	WRITE_ONCE(clock->touched, 1);
	readings = READ_ONCE(clock->readings) + 1;
	if (id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE)
		start = READ_ONCE(clock->time_of_day);
	else if (id == CLOCK_MONOTONIC || id == CLOCK_MONOTONIC_COARSE || id == CLOCK_BOOTTIME)
		start = READ_ONCE(clock->monotonic);
	else
		return -1;
	/* A task that does nothing else has to let the kernel see that it waits. */
	if (readings > EMUD_MOST_READINGS)
		return -1;
	clock->readings = readings;
	return start + (readings - 1) * EMUD_READING_NS;
}

static __always_inline bool emud_clock_gettime(clockid_t id, struct __kernel_old_timespec *time)
{
	long now = read_clock(id);

	if (now >= 0)
		*time = (struct __kernel_old_timespec){ now / NSEC_PER_SEC, now % NSEC_PER_SEC };
	return now >= 0;
}

static __always_inline bool emud_gettimeofday(struct __kernel_old_timeval *time)
{
	long now = read_clock(CLOCK_REALTIME) / NSEC_PER_USEC;

	if (now > 0)
		*time = (struct __kernel_old_timeval){ now / USEC_PER_SEC, now % USEC_PER_SEC };
	return now > 0;
}
