/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What emud adds to User-mode Linux, so that a run depends on its seed and not on its host.
 * hooks.patch calls these. Code that is compiled against the C library includes this too.
 */
#ifndef EMUD_H
#define EMUD_H

#define EMUD_SYSCALLS 512

/* Shared with the host. src/host/status.rs has the same layout. */
struct emud_status {
	/* The host counts requests to stop here. Each is a SIGINT for process 1. */
	unsigned long interrupts;
	/* Once the host sets this, no program runs any more. */
	unsigned long frozen;

	/* The most memory in use so far, in bytes. */
	unsigned long peak_memory;
	/* How often a task has asked for anything but memory. */
	unsigned long requests;
	/* The host's id of the process that runs the current task, if that is a program's. */
	unsigned long host_process;
	char node[72];
	char program[16];
	/* While the guest waits for another: the host's path of the file that both want. */
	char awaited[256];
	/* By their numbers: first emud's own, and then those of programs. */
	unsigned long calls[2][EMUD_SYSCALLS];
};

/* A reading of the clock takes this long, which is also the clock's resolution. */
#define EMUD_READING_NS 256
#define EMUD_MOST_READINGS 64

/* Shared with every task. The times are those at which it last left the kernel, in nanoseconds. */
struct emud_clock {
	long monotonic;
	long time_of_day;
	unsigned long readings;
	unsigned long touched;
};

struct mm_struct;
struct uml_pt_regs;

/* claims_user.c */
int emud_claim(const char *host_path);
void emud_await_claim(const char *host_path);

/* clock.c */
int emud_map_clock(struct mm_struct *mm);
void emud_publish_clock(void);
void emud_catch_up(void);

/* status.c */
extern struct emud_status *emud_status;
int emud_is_program(void);
void emud_before_resuming(void);

/* polling.c */
void emud_after_call(int number, long result);
void emud_after_poll(void);
void emud_count_polls(unsigned long polls);
void emud_idle(void);

/* instructions.c */
int emud_shows_flag(const char *flag);
int emud_emulate(struct uml_pt_regs *regs);

/* host_user.c */
struct emud_status *emud_map_status(void);
void emud_fill_random(void *buffer, unsigned long length);
int emud_to_host_path(char *path, unsigned long size);
int emud_is_descriptor(const char *host_path);
void emud_hide_owner(const char *host_path, unsigned int *user, unsigned int *group);
long emud_host_capabilities(const char *host_path, void *value, unsigned long size);
void emud_trap_instructions(void);
void emud_host_cpuid(unsigned int leaf, unsigned int subleaf, unsigned int answer[4]);
int emud_get_xstate(int process, void *state, unsigned long size);
int emud_set_xstate(int process, const void *state, unsigned long size);

#endif
