// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Has guests that write the same file of the host's take turns.
 *
 * A guest claims each path that it writes, until it ends. Another that comes to that path waits
 * with its clock stopped, so its programs cannot tell. A claim is a lock on one byte of the file
 * whose descriptor is in EMUD_CLAIMS. The host drops a process's locks however that ends, and
 * refuses a wait that would be a deadlock; the guest then goes ahead.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emud.h"

/* The host searches its locks one by one. The fixed paths that runs share come long before this. */
#define MOST_CLAIMS 4096

static off_t claims[MOST_CLAIMS];
static unsigned int claim_count;

/* FNV-1a of the path, without the dots that mapped paths have in them. */
static off_t byte_for(const char *path)
{
	unsigned long hash = 0xcbf29ce484222325;

	for (; *path; path++) {
		while (strncmp(path, "/./", 3) == 0)
			path += 2;
		hash = (hash ^ (unsigned char)*path) * 0x100000001b3;
	}
	return hash >> 2;
}

static int is_claimed(off_t byte)
{
	for (unsigned int at = 0; at < claim_count; at++)
		if (claims[at] == byte)
			return 1;
	return 0;
}

static void lock(const char *path, short type)
{
	const char *descriptor = getenv("EMUD_CLAIMS");
	struct flock range = { .l_type = type, .l_start = byte_for(path), .l_len = 1 };

	if (!descriptor || fcntl(atoi(descriptor), F_SETLK, &range) == 0 || errno != EAGAIN)
		return;
	snprintf(emud_status->awaited, sizeof(emud_status->awaited), "%s", path);
	while (fcntl(atoi(descriptor), F_SETLKW, &range) < 0 && errno == EINTR)
		;
	emud_status->awaited[0] = '\0';
}

/* Returns whether the claim is new, in which case another guest may have changed the file. */
int emud_claim(const char *host_path)
{
	off_t byte = byte_for(host_path);

	if (claim_count == MOST_CLAIMS || is_claimed(byte))
		return 0;
	lock(host_path, F_WRLCK);
	claims[claim_count++] = byte;
	return 1;
}

/* Returns once no other guest has a claim to the path. */
void emud_await_claim(const char *host_path)
{
	if (is_claimed(byte_for(host_path)))
		return;
	lock(host_path, F_RDLCK);
	lock(host_path, F_UNLCK);
}
