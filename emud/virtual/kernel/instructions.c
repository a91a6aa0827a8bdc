// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The instructions by which a program would learn the host's time, its core or its entropy.
 * Go's scheduler seeds itself from rdtsc, and C++'s random_device uses rdseed if cpuid offers it.
 */
#include <asm/ptrace.h>
#include <linux/bits.h>
#include <linux/string.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "emud.h"

#define GENERAL_PROTECTION 13

#define RDRAND BIT(30)
#define RDSEED BIT(18)
#define RDPID BIT(22)
/* The kernel leaves these registers out of a signal's frame. */
#define AVX512 (BIT(16) | BIT(17) | BIT(21) | BIT(26) | BIT(27) | BIT(28) | BIT(30) | BIT(31))

enum { EAX, EBX, ECX, EDX };

static void hide_host(unsigned int leaf, unsigned int subleaf, unsigned int answer[4])
{
	switch (leaf) {
	case 1:
		answer[EBX] &= GENMASK(23, 0); /* The rest is the core's number. */
		answer[ECX] &= ~RDRAND;
		break;
	case 7:
		if (subleaf == 0) {
			answer[EBX] &= ~(RDSEED | AVX512);
			answer[ECX] &= ~RDPID;
		}
		break;
	case 0xb:
	case 0x1f:
		answer[EDX] = 0;
		break;
	case 0x8000001e:
		answer[EAX] = 0;
		answer[EBX] &= ~GENMASK(7, 0);
		break;
	}
}

/* The same for /proc/cpuinfo, by the flags' names. */
int emud_shows_flag(const char *flag)
{
	return flag && !strstarts(flag, "avx512") && strcmp(flag, "rdrand") && strcmp(flag, "rdseed") &&
	       strcmp(flag, "rdpid");
}

static void cpuid(struct uml_pt_regs *regs)
{
	unsigned int answer[4];

	emud_host_cpuid(UPT_AX(regs), UPT_CX(regs), answer);
	hide_host(UPT_AX(regs), UPT_CX(regs), answer);
	UPT_AX(regs) = answer[EAX];
	UPT_BX(regs) = answer[EBX];
	UPT_CX(regs) = answer[ECX];
	UPT_DX(regs) = answer[EDX];
}

/* The counter runs at 1 GHz. */
static void rdtsc(struct uml_pt_regs *regs)
{
	u64 now = ktime_get_ns();

	UPT_AX(regs) = lower_32_bits(now);
	UPT_DX(regs) = upper_32_bits(now);
	emud_after_poll();
}

/* Steps over the instruction that has faulted, if it is this one. */
static bool take(struct uml_pt_regs *regs, const char *code)
{
	char found[3];
	size_t length = strlen(code);

	if (copy_from_user(found, (void __user *)UPT_IP(regs), length) || memcmp(found, code, length))
		return false;
	UPT_IP(regs) += length;
	return true;
}

/* Returns whether a task's fault was one of those, and has been dealt with. */
int emud_emulate(struct uml_pt_regs *regs)
{
	if (!UPT_IS_USER(regs) || UPT_FAULTINFO(regs)->trap_no != GENERAL_PROTECTION)
		return false;
	if (take(regs, "\x0f\xa2")) {
		cpuid(regs);
	} else if (take(regs, "\x0f\x31")) {
		rdtsc(regs);
	} else if (take(regs, "\x0f\x01\xf9")) {
		UPT_CX(regs) = 0; /* rdtscp gives the core too. */
		rdtsc(regs);
	} else {
		return false;
	}
	return true;
}
