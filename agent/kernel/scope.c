#include "agent/kernel/scope.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define PROCS_MAX_BYTES (8 * PID_LIMIT)

static int add_root(struct scope *scope, const char *text, struct error *error)
{
	uint64_t pid;

	if (parse_count(text, &pid, NULL) || !pid || pid >= PID_LIMIT)
		return error_set(error, -EINVAL, "--pid: '%.40s' is not a process id", text);

	AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, (pid_t)pid, 0);
	if (fd < 0 && errno == ESRCH)
		return error_set(error, -ESRCH, "--pid: there is no process %s", text);
	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return error_set(error, -EINVAL, "--pid: %s is a thread; give its process", text);
	*LIST_ADD(&scope->roots.each) = (pid_t)pid;
	return 0;
}

static int open_cgroup(struct scope *scope, struct error *error)
{
	struct statfs system;

	scope->cgroup_fd = open(scope->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (scope->cgroup_fd < 0 || fstatfs(scope->cgroup_fd, &system))
		return error_from_errno(error, "--cgroup needs a folder under /sys/fs/cgroup: %s",
					scope->cgroup);
	if (system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC)
		return error_set(error, -EINVAL, "--cgroup: %s is not a cgroup", scope->cgroup);

	bool is_native = system.f_type == CGROUP2_SUPER_MAGIC &&
			 task_events_can_watch_cgroup(scope->cgroup_fd);
	scope->kind = is_native ? SCOPE_CGROUP : SCOPE_PIDS;
	return 0;
}

int scope_open(struct scope *scope, const struct scope_options *options, struct error *error)
{
	*scope = (struct scope){ .kind = options->pids.count ? SCOPE_PIDS : SCOPE_HOST,
				 .cgroup = options->cgroup,
				 .cgroup_fd = -1 };
	if (options->pids.count && options->cgroup)
		return error_set(error, -EINVAL, "give --pid or --cgroup, not both");
	LIST_EACH(text, &options->pids) {
		int err = add_root(scope, *text, error);

		if (err)
			return err;
	}
	return scope->cgroup ? open_cgroup(scope, error) : 0;
}

void scope_clear(struct scope *scope)
{
	pids_clear(&scope->roots);
	if (scope->cgroup)
		fd_close(&scope->cgroup_fd);
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void read_procs(const char *folder, struct pids *out)
{
	AUTO_FREE char *path = xasprintf("%s/cgroup.procs", folder);
	AUTO_CLEAR(buf) struct buf text = {};

	file_read(path, PROCS_MAX_BYTES, &text, NULL);
	for (char *rest = buf_text(&text), *line; (line = text_next_line(&rest));) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);

		if (pid > 0)
			*LIST_ADD(&out->each) = pid;
	}
}

/* Of the cgroup and those below it, sorted. */
static void list_members(const char *cgroup, struct pids *out)
{
	FTS *tree = fts_open((char *[]){ (char *)cgroup, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry; tree && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D)
			read_procs(entry->fts_path, out);
	if (tree)
		fts_close(tree);
	mem_sort(out->each.items, out->each.count, sizeof(pid_t), compare_pids);
}

/* events may be NULL. */
static void follow_members(const struct scope *scope, struct program *program,
			   struct task_events *events)
{
	AUTO_CLEAR(pids) struct pids family = {}, members = {};

	/* In this order, a child that is born in between is not taken for one that has left. */
	program_list_family(program, &family, NULL);
	list_members(scope->cgroup, &members);
	LIST_EACH(pid, &family.each)
		if (!members.each.count || !bsearch(pid, members.each.items, members.each.count,
						    sizeof(*pid), compare_pids))
			program_follow(program, *pid, false);
	LIST_EACH(pid, &members.each) {
		if (program_is_following(program, *pid))
			continue;
		program_follow(program, *pid, true);
		if (events)
			task_events_watch(events, *pid);
	}
}

int scope_follow(struct scope *scope, struct program *program, struct error *error)
{
	if (scope->kind == SCOPE_PIDS && scope->cgroup)
		follow_members(scope, program, NULL);
	LIST_EACH(pid, &scope->roots.each)
		program_follow(program, *pid, true);

	/* Each round takes in one more generation. */
	for (bool has_grown = scope->roots.each.count; has_grown;) {
		AUTO_CLEAR(pids) struct pids family = {};
		int err = program_list_family(program, &family, error);

		if (err)
			return err;
		has_grown = false;
		LIST_EACH(pid, &family.each) {
			has_grown |= !program_is_following(program, *pid);
			program_follow(program, *pid, true);
		}
	}
	return 0;
}

int scope_watch(const struct scope *scope, struct program *program, struct task_events *events,
		struct error *error)
{
	AUTO_CLEAR(pids) struct pids family = {};
	int err = scope->kind == SCOPE_PIDS ? program_list_family(program, &family, error) : 0;

	LIST_EACH(pid, &family.each)
		if (program_is_following(program, *pid))
			task_events_watch(events, *pid);
	return err;
}

/* systemd removes a unit's cgroup when it stops, and makes one of the same name when it starts. */
static void follow_successor(struct scope *scope, struct program *program,
			     struct task_events *events)
{
	AUTO_CLOSE int fd = open(scope->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat held, named;

	if (fd < 0 || fstat(fd, &named) || fstat(scope->cgroup_fd, &held) ||
	    named.st_ino == held.st_ino)
		return;
	fd_close(&scope->cgroup_fd);
	scope->cgroup_fd = fd;
	fd = -1;

	int watch_err = task_events_watch_cgroup(events, scope->cgroup_fd);
	int err = program_set_cgroup(program, scope->cgroup_fd) ?: watch_err;
	if (err)
		log_warn("%s was made anew and cannot be followed (%s); restart the agent",
			 scope->cgroup, strerror(-err));
}

/* A zombie has; one whose main thread alone has exited has not. */
static bool has_ended(pid_t pid)
{
	AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	return fd < 0 ? errno == ESRCH : poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

bool scope_refresh(struct scope *scope, struct program *program, struct task_events *events)
{
	AUTO_CLEAR(pids) struct pids family = {};

	if (scope->kind == SCOPE_PIDS && scope->cgroup)
		follow_members(scope, program, events);
	if (scope->kind == SCOPE_CGROUP)
		follow_successor(scope, program, events);
	if (!scope->roots.each.count)
		return true;
	LIST_EACH(pid, &scope->roots.each)
		if (program_is_following(program, *pid) && !has_ended(*pid))
			return true;

	/* Orphans carry on. Any of them will do for the next check. */
	if (program_list_family(program, &family, NULL))
		return true;
	LIST_EACH(pid, &family.each) {
		if (has_ended(*pid))
			continue;
		scope->roots.each.items[0] = *pid;
		return true;
	}
	return false;
}
