// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * System calls take no virtual time, whether they succeed or fail. So a run does not depend on how
 * many folders a program has to search, or on who may write there.
 *
 * The clock moves only while every task sleeps. A program that waits in a loop of system calls is
 * therefore put to sleep between them. docs/virtual.md gives these figures to users.
 */
#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/hrtimer.h>
#include <linux/minmax.h>
#include <linux/sched.h>
#include <linux/time-internal.h>

#include "emud.h"

/* A task may poll so often without sleeping, and without reading or writing anything. */
#define FREE_POLLS 256
/* Then each poll takes this share of its wait so far, which bounds how late it notices the end. */
#define WAIT_PER_PAUSE 256
#define SHORTEST_PAUSE_NS 1000UL
#define LONGEST_PAUSE_NS 100000UL

/* Calls of any kind: of one task without sleeping, and of all programs without the clock moving. */
#define FREE_CALLS 50000
#define FREE_CALLS_OF_ALL 2000000
/* Each further one takes about as long in virtual time as it does on the host. */
#define CALL_NS 10000UL

static unsigned long calls_of_all;
/* How many tasks sleep because of that count. While one does, the loop is still going. */
static unsigned int held_tasks;

enum effect { WAITS, PROGRESSES, NEITHER };

static enum effect effect_of(int number, long result)
{
	switch (result) {
	case -EAGAIN:
	case -EINTR:
	case -ERESTARTSYS:
	case -ERESTARTNOINTR:
	case -ERESTARTNOHAND:
		return WAITS;
	}
	switch (number) {
	case __NR_clock_gettime:
	case __NR_clock_nanosleep:
	case __NR_epoll_pwait:
	case __NR_epoll_pwait2:
	case __NR_epoll_wait:
	case __NR_futex:
	case __NR_getrusage:
	case __NR_gettimeofday:
	case __NR_nanosleep:
	case __NR_poll:
	case __NR_ppoll:
	case __NR_pselect6:
	case __NR_sched_yield:
	case __NR_select:
	case __NR_time:
	case __NR_times:
	case __NR_wait4:
	case __NR_waitid:
		return WAITS;
	case __NR_pread64:
	case __NR_pwrite64:
	case __NR_read:
	case __NR_readv:
	case __NR_recvfrom:
	case __NR_recvmmsg:
	case __NR_recvmsg:
	case __NR_sendfile:
	case __NR_sendmmsg:
	case __NR_sendmsg:
	case __NR_sendto:
	case __NR_splice:
	case __NR_write:
	case __NR_writev:
		return result > 0 ? PROGRESSES : NEITHER;
	}
	return NEITHER;
}

static void pause_for(unsigned long nanoseconds)
{
	ktime_t pause = nanoseconds;

	set_current_state(TASK_KILLABLE);
	schedule_hrtimeout(&pause, HRTIMER_MODE_REL);
}

static struct emud_streak *current_streak(void)
{
	struct emud_streak *streak = &current->thread.streak;

	if (streak->sleeps != current->nvcsw)
		*streak = (struct emud_streak){ .sleeps = current->nvcsw };
	return streak;
}

static void account(enum effect effect)
{
	struct emud_streak *streak = current_streak();

	emud_status->requests++;
	if (!emud_is_program())
		return;
	if (effect == PROGRESSES) {
		streak->polls = 0;
		streak->waited = 0;
	}
	streak->calls++;
	calls_of_all++;

	if (effect == WAITS && ++streak->polls > FREE_POLLS) {
		unsigned long pause = streak->waited / WAIT_PER_PAUSE;

		pause = clamp(pause, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
		streak->waited += pause;
		pause_for(pause);
	} else if (streak->calls > FREE_CALLS) {
		pause_for(CALL_NS);
	} else if (calls_of_all > FREE_CALLS_OF_ALL) {
		held_tasks++;
		pause_for(CALL_NS);
		held_tasks--;
	}
	streak->sleeps = current->nvcsw;
}

void emud_after_call(int number, long result)
{
	if (number >= 0 && number < EMUD_SYSCALLS)
		emud_status->calls[emud_is_program()][number]++;
	if (number == __NR_clock_gettime || number == __NR_gettimeofday || number == __NR_time)
		time_travel_ndelay(EMUD_READING_NS);
	account(effect_of(number, result));
}

/* For an instruction that reads the clock. */
void emud_after_poll(void)
{
	time_travel_ndelay(EMUD_READING_NS);
	account(WAITS);
}

/* For readings that the kernel has not seen. */
void emud_count_polls(unsigned long polls)
{
	current_streak()->polls += polls;
}

void emud_idle(void)
{
	if (!held_tasks)
		calls_of_all = 0;
}
