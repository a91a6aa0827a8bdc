// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The part that talks to the host. emud's settings come in variables, since programs can read the
 * kernel's command line:
 *
 *   EMUD_SEED     decides all entropy
 *   EMUD_STATUS   a descriptor of the file that holds struct emud_status
 *   EMUD_PATH_n   GUEST=HOST: the guest sees that path of the host's under this name
 *   EMUD_OWNED    the start of the host's paths whose files keep their owners
 */
#include <asm/prctl.h>
#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "emud.h"

#define PATH_VARIABLE "EMUD_PATH_"
#define DESCRIPTORS "/proc/self/fd/"

static int starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

struct emud_status *emud_map_status(void)
{
	const char *descriptor = getenv("EMUD_STATUS");
	void *status;

	if (!descriptor)
		return NULL;
	status = mmap(NULL, sizeof(struct emud_status), PROT_READ | PROT_WRITE, MAP_SHARED,
		      atoi(descriptor), 0);
	return status == MAP_FAILED ? NULL : status;
}

/* The kernel hashes this into its generator's key, so a counter is random enough. */
void emud_fill_random(void *buffer, unsigned long length)
{
	static unsigned long count;
	const char *seed = getenv("EMUD_SEED");
	unsigned long word = (seed ? strtoul(seed, NULL, 10) : 0) ^ (++count << 40);
	unsigned char *bytes = buffer;

	for (unsigned long at = 0; at < length; at++)
		bytes[at] = word >> (8 * (at % sizeof(word)));
}

/* Replaces the longest start of the path that an EMUD_PATH_n names. */
int emud_to_host_path(char *path, unsigned long size)
{
	const char *replacement = "";
	size_t replaced = 0;
	size_t rest;

	for (char **variable = environ; *variable; variable++) {
		const char *guest;
		size_t length;

		if (!starts_with(*variable, PATH_VARIABLE))
			continue;
		guest = strchr(*variable, '=') + 1;
		length = strcspn(guest, "=");
		if (length > replaced && guest[length] && strncmp(path, guest, length) == 0 &&
		    (path[length] == '/' || path[length] == '\0')) {
			replacement = guest + length + 1;
			replaced = length;
		}
	}
	rest = strlen(path + replaced) + 1;
	if (strlen(replacement) + rest > size)
		return -ENAMETOOLONG;
	memmove(path + strlen(replacement), path + replaced, rest);
	memcpy(path, replacement, strlen(replacement));
	return 0;
}

/* Whether a path stands for an open file. It is a link, which has to be followed. */
int emud_is_descriptor(const char *host_path)
{
	return starts_with(host_path, DESCRIPTORS) && !strchr(host_path + strlen(DESCRIPTORS), '/');
}

/* Files are root's, whoever runs emud. Only in an image do other owners show. */
void emud_hide_owner(const char *host_path, unsigned int *user, unsigned int *group)
{
	const char *owned = getenv("EMUD_OWNED");
	int is_owned = owned && starts_with(host_path, owned);

	if (!is_owned || *user == geteuid())
		*user = 0;
	if (!is_owned || *group == getegid())
		*group = 0;
}

/* The length of a file's capabilities, or the negative of an error. */
long emud_host_capabilities(const char *host_path, void *value, unsigned long size)
{
	long length = lgetxattr(host_path, "security.capability", value, size);

	if (length >= 0)
		return length;
	return errno == ERANGE ? -ERANGE : -ENODATA;
}

static void allow_cpuid(int is_allowed)
{
	/* Where the processor cannot trap it, programs see the host's. */
	syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_allowed);
}

/*
 * Makes rdtsc and cpuid fault. The processes that run tasks inherit that. This one keeps it too,
 * or the host would reprogram the processor at every switch between them.
 */
void emud_trap_instructions(void)
{
	prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
	allow_cpuid(0);
}

void emud_host_cpuid(unsigned int leaf, unsigned int subleaf, unsigned int answer[4])
{
	allow_cpuid(1);
	__cpuid_count(leaf, subleaf, answer[0], answer[1], answer[2], answer[3]);
	allow_cpuid(0);
}

/*
 * The host takes a process's extended registers only whole, and with AMX they are larger than the
 * kernel's copy of them. No task may use those beyond it, so they stay zero.
 */
static unsigned char xstate[16384];
static size_t xstate_size;

int emud_get_xstate(int process, void *state, unsigned long size)
{
	struct iovec whole = { xstate, sizeof(xstate) };
	struct iovec part = { state, size };

	if (!xstate_size) {
		if (ptrace(PTRACE_GETREGSET, process, NT_X86_XSTATE, &whole) < 0)
			return -errno;
		xstate_size = whole.iov_len;
	}
	return ptrace(PTRACE_GETREGSET, process, NT_X86_XSTATE, &part) < 0 ? -errno : 0;
}

int emud_set_xstate(int process, const void *state, unsigned long size)
{
	struct iovec whole = { xstate, xstate_size };

	memcpy(xstate, state, size);
	return ptrace(PTRACE_SETREGSET, process, NT_X86_XSTATE, &whole) < 0 ? -errno : 0;
}
