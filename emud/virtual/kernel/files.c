// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The host's files, as they are to any user in any folder. It is the end of hostfs_kern.c.
 *
 * A file is looked up once. From then on its owner, mode and times are the guest's to keep, so root
 * can give it away though the host's user could not, and what it writes has virtual times.
 */
#include <linux/falloc.h>
#include <linux/list_sort.h>
#include <linux/xattr.h>

#define YEAR_2020 1577836800

/* What the host gets of a mode. Its owner can always read and remove it, and it changes no ids. */
static umode_t host_mode(umode_t mode, bool is_folder)
{
	return (mode & ~(S_ISUID | S_ISGID)) | (is_folder ? 0700 : 0600);
}

/* The inode number of a file that the host has, which follows from its path in the guest. */
static u64 number_in(struct inode *folder, const char *name, unsigned int length)
{
	u64 number = HOSTFS_I(folder)->number;

	while (length--)
		number = (number ^ (unsigned char)*name++) * GOLDEN_RATIO_64;
	return number >> 16 | BIT_ULL(48);
}

/*
 * Whether a file is one of those that every checkout of a scenario gives other times. Python would
 * compile its installed packages anew in every node if theirs were hidden too.
 */
static bool hides_times(struct inode *folder, const struct dentry *dentry)
{
	const struct dentry *parent = dentry->d_parent;
	const char *name = dentry->d_name.name;

	if (IS_ROOT(parent->d_parent) && strcmp(parent->d_name.name, "emud") == 0)
		return strstarts(name, "folder-") || strstarts(name, "volume-") ||
		       strcmp(name, "results") == 0;
	return HOSTFS_I(folder)->hides_times && strcmp(name, "site-packages") != 0;
}

/* The host's path of a file that other guests may reach. The results and the messages are not. */
static char *shared_name(struct dentry *dentry)
{
	const struct dentry *top = dentry;

	while (!IS_ROOT(top->d_parent->d_parent))
		top = top->d_parent;
	if (strcmp(top->d_parent->d_name.name, "emud") == 0 &&
	    (strcmp(top->d_name.name, "results") == 0 || strcmp(top->d_name.name, "messages") == 0))
		return NULL;
	return dentry_name(dentry);
}

/*
 * Comes before any change of a file. If another guest has made, removed or replaced it since this
 * one looked it up, ESTALE has the system call begin again.
 */
static int claim(struct dentry *dentry)
{
	struct inode *inode = d_inode(dentry);
	char *name = shared_name(dentry);
	struct hostfs_stat now;
	bool is_new, exists;

	if (!name)
		return 0;
	is_new = emud_claim(name);
	exists = is_new && stat_file(name, &now, -1) == 0;
	__putname(name);
	if (!is_new || (!exists && !inode))
		return 0;
	if (!exists || !inode || now.ino != inode->i_ino) {
		d_drop(dentry);
		return -ESTALE;
	}
	if (S_ISREG(inode->i_mode)) {
		invalidate_mapping_pages(inode->i_mapping, 0, -1);
		i_size_write(inode, now.size);
	}
	return 0;
}

static struct dentry *emud_lookup(struct inode *folder, struct dentry *dentry, unsigned int flags)
{
	char *name = shared_name(dentry);
	struct hostfs_inode_info *host;
	struct dentry *other;
	struct inode *inode;

	if (name) {
		emud_await_claim(name);
		__putname(name);
	}
	other = hostfs_lookup(folder, dentry, flags);
	inode = d_inode(dentry);
	if (other || !inode)
		return other;
	host = HOSTFS_I(inode);
	/* emud may have opened it by the host's own path, but programs see it by this one. */
	if (host->hides_times || (host->number && !hides_times(folder, dentry)))
		return NULL;
	host->number = number_in(folder, dentry->d_name.name, dentry->d_name.len);
	if (hides_times(folder, dentry)) {
		host->hides_times = true;
		inode_set_atime(inode, YEAR_2020, 0);
		inode_set_ctime(inode, YEAR_2020, 0);
		inode_set_mtime(inode, YEAR_2020, 0);
	}
	return NULL;
}

static void touch(struct inode *inode)
{
	inode_set_mtime_to_ts(inode, inode_set_ctime_current(inode));
}

/* Completes the making of a file, unless the host has answered with an error. */
static int created(int error, struct inode *folder, struct dentry *dentry, umode_t mode)
{
	static u64 count;
	struct inode *inode = d_inode(dentry);

	if (error)
		return error;
	if (!inode) {
		char *name = dentry_name(dentry);

		if (!name)
			return -ENOMEM;
		inode = hostfs_iget(folder->i_sb, name);
		__putname(name);
		if (IS_ERR(inode))
			return PTR_ERR(inode);
		d_instantiate(dentry, inode);
	}
	inode_init_owner(&nop_mnt_idmap, inode, folder, (inode->i_mode & S_IFMT) | (mode & S_IALLUGO));
	simple_inode_init_ts(inode);
	HOSTFS_I(inode)->number = ++count;
	HOSTFS_I(inode)->hides_times = true;
	touch(folder);
	return 0;
}

static int emud_create(struct mnt_idmap *map, struct inode *folder, struct dentry *dentry,
		       umode_t mode, bool is_exclusive)
{
	int error = claim(dentry) ?:
		    hostfs_create(map, folder, dentry, host_mode(mode, false), is_exclusive);

	return created(error, folder, dentry, mode);
}

static int emud_mkdir(struct mnt_idmap *map, struct inode *folder, struct dentry *dentry,
		      umode_t mode)
{
	int error = claim(dentry) ?: hostfs_mkdir(map, folder, dentry, host_mode(mode, true));

	return created(error, folder, dentry, mode);
}

static int emud_mknod(struct mnt_idmap *map, struct inode *folder, struct dentry *dentry,
		      umode_t mode, dev_t device)
{
	int error;

	/* It would stand for one of the host's devices. */
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return -EPERM;
	error = claim(dentry) ?: hostfs_mknod(map, folder, dentry, host_mode(mode, false), device);
	return created(error, folder, dentry, mode);
}

static int emud_symlink(struct mnt_idmap *map, struct inode *folder, struct dentry *dentry,
			const char *target)
{
	int error = claim(dentry) ?: hostfs_symlink(map, folder, dentry, target);

	return created(error, folder, dentry, 0777);
}

static int emud_link(struct dentry *old, struct inode *folder, struct dentry *dentry)
{
	int error = claim(dentry) ?: hostfs_link(old, folder, dentry);

	if (error)
		return error;
	inc_nlink(d_inode(old));
	ihold(d_inode(old));
	d_instantiate(dentry, d_inode(old));
	touch(folder);
	return 0;
}

static void removed(struct inode *folder, struct dentry *dentry)
{
	if (d_inode(dentry) && d_inode(dentry)->i_nlink)
		drop_nlink(d_inode(dentry));
	touch(folder);
}

static int emud_remove(struct inode *folder, struct dentry *dentry)
{
	int error = claim(dentry);

	if (error)
		return error;
	error = d_is_dir(dentry) ? hostfs_rmdir(folder, dentry) : hostfs_unlink(folder, dentry);
	if (!error)
		removed(folder, dentry);
	return error;
}

static int emud_rename(struct mnt_idmap *map, struct inode *old_folder, struct dentry *old,
		       struct inode *folder, struct dentry *dentry, unsigned int flags)
{
	int error = claim(old) ?: claim(dentry) ?:
		    hostfs_rename2(map, old_folder, old, folder, dentry, flags);

	if (!error && !(flags & RENAME_EXCHANGE)) {
		touch(old_folder);
		removed(folder, dentry);
	}
	return error;
}

/* The host refuses what its user may not do when that is tried. Only access() has to ask it. */
static int emud_permission(struct mnt_idmap *map, struct inode *inode, int wanted)
{
	if (wanted & MAY_ACCESS)
		return hostfs_permission(map, inode, wanted);
	return generic_permission(map, inode, wanted);
}

static int emud_getattr(struct mnt_idmap *map, const struct path *path, struct kstat *stat,
			u32 wanted, unsigned int flags)
{
	struct inode *inode = d_inode(path->dentry);

	generic_fillattr(map, wanted, inode, stat);
	stat->ino = HOSTFS_I(inode)->number ?: 1;
	stat->blocks = DIV_ROUND_UP(stat->size, 512);
	stat->blksize = PAGE_SIZE;
	return 0;
}

static int emud_setattr(struct mnt_idmap *map, struct dentry *dentry, struct iattr *change)
{
	struct iattr for_host = *change;
	int error = setattr_prepare(map, dentry, change);

	if (error)
		return error;
	for_host.ia_valid &= ~(ATTR_UID | ATTR_GID);
	for_host.ia_mode = host_mode(change->ia_mode, d_is_dir(dentry));
	error = hostfs_setattr(map, dentry, &for_host);
	if (!error)
		setattr_copy(map, d_inode(dentry), change);
	return error;
}

/* A file stays open on the host only while it is open here, since its inode stays for good. */
static int emud_open(struct inode *inode, struct file *file)
{
	int error = (file->f_mode & FMODE_WRITE) ? claim(file_dentry(file)) : 0;

	error = error ?: hostfs_open(inode, file);
	if (!error)
		HOSTFS_I(inode)->openers++;
	return error;
}

static int emud_release(struct inode *inode, struct file *file)
{
	struct hostfs_inode_info *host = HOSTFS_I(inode);

	hostfs_file_release(inode, file);
	if (--host->openers == 0 && host->fd != -1) {
		close_file(&host->fd);
		host->fd = -1;
		host->mode = 0;
	}
	return 0;
}

/* What is written is with the host at once. A copy of a long capture would fill the guest. */
static ssize_t emud_write(struct kiocb *request, struct iov_iter *bytes)
{
	ssize_t written = generic_file_write_iter(request, bytes);

	if (written > 0)
		invalidate_mapping_pages(request->ki_filp->f_mapping,
					 (request->ki_pos - written) >> PAGE_SHIFT,
					 request->ki_pos >> PAGE_SHIFT);
	return written;
}

/* Waiting for the host's disk would take real time, so emud on the host sees to that. */
static int emud_fsync(struct file *file, loff_t start, loff_t end, int is_data_only)
{
	return file_write_and_wait_range(file, start, end);
}

/* It lengthens the file, but keeps no room on the host's disk. */
static long emud_fallocate(struct file *file, int mode, loff_t start, loff_t length)
{
	struct inode *inode = file_inode(file);
	struct iattr change = { .ia_valid = ATTR_SIZE, .ia_size = start + length };
	int error = 0;

	if (mode)
		return -EOPNOTSUPP;
	inode_lock(inode);
	if (change.ia_size > i_size_read(inode))
		error = hostfs_setattr(file_mnt_idmap(file), file_dentry(file), &change);
	inode_unlock(inode);
	return error;
}

/* The host's free space changes from one run to the next. This is always half of 1 TiB. */
static void emud_hide_space(struct kstatfs *disk)
{
	disk->f_bsize = PAGE_SIZE;
	disk->f_blocks = BIT_ULL(40) / PAGE_SIZE;
	disk->f_files = disk->f_blocks;
	disk->f_bfree = disk->f_blocks / 2;
	disk->f_bavail = disk->f_bfree;
	disk->f_ffree = disk->f_bfree;
	disk->f_fsid = u64_to_fsid(0);
}

static int get_capabilities(const struct xattr_handler *handler, struct dentry *dentry,
			    struct inode *inode, const char *attribute, void *value, size_t size)
{
	char *name = dentry_name(dentry);
	int length;

	if (!name)
		return -ENOMEM;
	length = emud_host_capabilities(name, value, size);
	__putname(name);
	return length;
}

/* A file's capabilities are the only extended attribute that it has. */
static void emud_show_capabilities(struct super_block *files)
{
	static const struct xattr_handler only = { .name = XATTR_NAME_CAPS, .get = get_capabilities };
	static const struct xattr_handler *const handlers[] = { &only, NULL };

	files->s_xattr = handlers;
	/* Or each write would ask the host whether there are any to drop. */
	files->s_flags |= SB_NOSEC;
}

struct listed {
	struct list_head list;
	unsigned int type;
	char name[];
};

static int by_name(void *unused, const struct list_head *one, const struct list_head *other)
{
	return strcmp(list_entry(one, struct listed, list)->name,
		      list_entry(other, struct listed, list)->name);
}

static void forget(struct list_head *listing)
{
	while (!list_empty(listing)) {
		struct listed *first = list_first_entry(listing, struct listed, list);

		list_del(&first->list);
		kfree(first);
	}
}

static int list_folder(struct dentry *folder, struct list_head *listing)
{
	char *name = dentry_name(folder);
	unsigned long long next, number;
	unsigned int type;
	int error, length;
	void *stream;

	if (!name)
		return -ENOMEM;
	stream = open_dir(name, &error);
	__putname(name);
	if (!stream)
		return -error;
	while ((name = read_dir(stream, &next, &number, &length, &type))) {
		struct listed *entry = kmalloc(sizeof(*entry) + length + 1, GFP_KERNEL);

		if (!entry)
			break;
		entry->type = type;
		memcpy(entry->name, name, length + 1);
		list_add(&entry->list, listing);
	}
	close_dir(stream);
	list_sort(NULL, listing, by_name);
	return name ? -ENOMEM : 0;
}

/* In the order of the names, since the host's differs from one copy of a folder to the next. */
static int emud_readdir(struct file *file, struct dir_context *context)
{
	struct list_head *listing = file->private_data;
	struct list_head *place;
	loff_t position = 0;

	if (context->pos == 0 || list_empty(listing)) {
		int error;

		forget(listing);
		error = list_folder(file->f_path.dentry, listing);
		if (error)
			return error;
	}
	for (place = listing->next; place != listing; place = place->next) {
		const struct listed *entry = list_entry(place, struct listed, list);
		unsigned int length = strlen(entry->name);
		u64 number = number_in(file_inode(file), entry->name, length);

		if (position++ < context->pos)
			continue;
		if (!dir_emit(context, entry->name, length, number, entry->type))
			break;
		context->pos = position;
	}
	return 0;
}

static int emud_open_folder(struct inode *inode, struct file *file)
{
	file->private_data = kmalloc(sizeof(struct list_head), GFP_KERNEL);
	if (!file->private_data)
		return -ENOMEM;
	INIT_LIST_HEAD(file->private_data);
	return 0;
}

static int emud_release_folder(struct inode *inode, struct file *file)
{
	forget(file->private_data);
	kfree(file->private_data);
	return 0;
}

static const struct inode_operations emud_folder_inode = {
	.create = emud_create,
	.getattr = emud_getattr,
	.link = emud_link,
	.lookup = emud_lookup,
	.mkdir = emud_mkdir,
	.mknod = emud_mknod,
	.permission = emud_permission,
	.rename = emud_rename,
	.rmdir = emud_remove,
	.setattr = emud_setattr,
	.symlink = emud_symlink,
	.unlink = emud_remove,
};

static const struct inode_operations emud_link_inode = {
	.get_link = hostfs_get_link,
	.getattr = emud_getattr,
};

static const struct inode_operations emud_file_inode = {
	.getattr = emud_getattr,
	.permission = emud_permission,
	.setattr = emud_setattr,
};

static const struct file_operations emud_folder = {
	.fsync = noop_fsync,
	.iterate_shared = emud_readdir,
	.llseek = generic_file_llseek,
	.open = emud_open_folder,
	.read = generic_read_dir,
	.release = emud_release_folder,
};

static const struct file_operations emud_file = {
	.fallocate = emud_fallocate,
	.fsync = emud_fsync,
	.llseek = generic_file_llseek,
	.mmap = generic_file_mmap,
	.open = emud_open,
	.read_iter = generic_file_read_iter,
	.release = emud_release,
	.splice_read = filemap_splice_read,
	.splice_write = iter_file_splice_write,
	.write_iter = emud_write,
};

/* Takes over an inode that hostfs has just filled in. */
static void emud_adopt(struct inode *inode)
{
	HOSTFS_I(inode)->number = 0;
	HOSTFS_I(inode)->openers = 0;
	HOSTFS_I(inode)->hides_times = false;
	inode_set_atime_to_ts(inode, inode_get_mtime(inode));
	inode_set_ctime_to_ts(inode, inode_get_mtime(inode));
	inode->i_op = S_ISLNK(inode->i_mode) ? &emud_link_inode : &emud_file_inode;
	if (S_ISREG(inode->i_mode))
		inode->i_fop = &emud_file;
	if (S_ISDIR(inode->i_mode)) {
		inode->i_op = &emud_folder_inode;
		inode->i_fop = &emud_folder;
		/* Both differ between file systems. One link means that they are not counted. */
		inode->i_size = PAGE_SIZE;
		set_nlink(inode, 1);
	}
}
