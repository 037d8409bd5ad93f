#include "agent/process/processes.h"

#include <signal.h>
#include <sys/utsname.h>

#include "agent/limits.h"
#include "base/text.h"

#define DELETED_SUFFIX " (deleted)"
/* A process is still sampled while it frees its memory. */
#define EXIT_GRACE_NS NS_PER_S
#define IDLE_NS (600 * NS_PER_S)
/* Reading the maps of a large process takes milliseconds, and holds up its own mmap calls. */
#define RESCAN_INTERVAL_NS (10 * NS_PER_S)

struct processes {
	struct images *images;
	struct runtimes *runtimes;
	const struct namer *namer;
	struct process *by_pid; /* the oldest first */
	LIST(pid_t) unsettled;
	struct utsname system;
};

struct processes *processes_new(struct images *images, struct runtimes *runtimes,
				const struct namer *namer)
{
	struct processes *processes = xcalloc(1, sizeof(*processes));

	processes->images = images;
	processes->runtimes = runtimes;
	processes->namer = namer;
	uname(&processes->system);
	return processes;
}

/* The surroundings stay, as the best guess should the new program's be missed. */
static void forget_program(struct process *process)
{
	mappings_clear(&process->mappings);
	claim_clear(&process->identity.claim);
	image_release(MOVE(process->executable));
	instance_release(MOVE(process->runtime));
	free(MOVE(process->path));
	process->incarnation = (struct incarnation){};
	process->window_serial = 0;
	process->has_go_code = process->is_leaving = false;
	process->is_stale = process->may_have_exited = false;
	process->needs_surroundings = true;
}

static void remove_process(struct processes *processes, struct process *process)
{
	HASH_DEL(processes->by_pid, process);
	forget_program(process);
	surroundings_release(process->surroundings);
	free(process);
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	while (processes->by_pid)
		remove_process(processes, processes->by_pid);
	free(processes->unsettled.items);
	free(processes);
}

void processes_set_namer(struct processes *processes, const struct namer *namer)
{
	processes->namer = namer;
	for (struct process *process = processes->by_pid; process; process = process->hh.next) {
		claim_clear(&process->identity.claim);
		process->needs_policy = true;
	}
}

static struct process *lookup(const struct processes *processes, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(processes->by_pid, &pid, process);
	return process;
}

/* Replaces whatever had this pid. */
static struct process *add_process(struct processes *processes, pid_t pid, int64_t now_ns)
{
	struct process *process = lookup(processes, pid);

	if (process)
		remove_process(processes, process);
	process = xcalloc(1, sizeof(*process));
	*process = (struct process){ .pid = pid, .needs_surroundings = true, .seen_ns = now_ns };
	HASH_ADD_INT(processes->by_pid, pid, process);
	return process;
}

static void read_surroundings(const struct processes *processes, struct process *process, pid_t tid)
{
	if (!process->needs_surroundings || !namer_needs_surroundings(processes->namer))
		return;

	struct surroundings *surroundings = surroundings_read(tid);
	if (!surroundings)
		return;
	surroundings_release(process->surroundings);
	process->surroundings = surroundings;
	process->needs_surroundings = surroundings->is_provisional;
}

/* A file that a running process maps cannot have changed, which saves looking at libc again. */
static struct image *find_image(struct processes *processes, const struct process *process,
				const struct mapping *mapping, const char *path, pid_t tid)
{
	const struct process *parent = lookup(processes, process->parent);
	struct image *image = NULL;

	if (parent && !parent->may_have_exited)
		image = mappings_find_file(&parent->mappings, mapping->device, mapping->inode);
	if (image && image->fd >= 0)
		return image_hold(image);

	struct mapped_file file = { path, mapping->inode,	   mapping->start, mapping->end,
				    tid,  parent ? parent->pid : 0 };
	return images_get(processes->images, &file);
}

/* That is so if the process could not be read before, or if its exec was not reported. */
static bool is_news(const struct process *process, const struct image *executable)
{
	const char *known = process->executable ? process->executable->build_id : "";

	return !process->path || (executable && strcmp(known, executable->build_id) != 0);
}

/* Takes over path. */
static void set_executable(struct process *process, char *path, struct image *image)
{
	free(process->path);
	image_release(process->executable);
	process->path = path;
	process->executable = image_hold(image);
	claim_clear(&process->identity.claim);
	process->needs_surroundings = process->needs_policy = true;
}

static void add_mapping(struct processes *processes, struct process *process,
			struct mapping mapping, const char *path, pid_t tid, bool is_executable)
{
	size_t deleted = text_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
	AUTO_FREE char *name = xstrndup(path, strlen(path) - deleted);

	mapping.image = find_image(processes, process, &mapping, name, tid);
	if (is_executable && is_news(process, mapping.image))
		set_executable(process, MOVE(name), mapping.image);
	if (mapping.image && mapping.image->layout.is_go && !process->has_go_code)
		process->has_go_code = process->needs_policy = true;
	if (runtimes_note_mapping(processes->runtimes, &process->runtime, mapping.image,
				  (struct task){ process->pid, tid }, process->parent))
		process->needs_policy = true;
	mappings_add(&process->mappings, mapping);
}

DEFINE_AUTO(stream, FILE, fclose)

/* Leaves the process as it is if it cannot be read. */
static void scan(struct processes *processes, struct process *process, pid_t thread, int64_t now_ns)
{
	pid_t tid = task_live_thread((struct task){ process->pid, thread });
	AUTO_CLEAR(mappings) struct mappings before = {};
	AUTO_FREE char *line = NULL;
	struct stat executable;
	size_t capacity = 0;
	char path[48];

	process->scanned_ns = now_ns;
	process->is_stale = false;
	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	if (stat(path, &executable))
		return;
	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	AUTO(stream) FILE *maps = fopen(path, "re");
	if (!maps)
		return;

	before = process->mappings;
	process->mappings = (struct mappings){};
	while (getline(&line, &capacity, maps) > 0) {
		struct mapping mapping;
		char *name;

		if (mapping_parse(line, &mapping, &name))
			add_mapping(processes, process, mapping, name, tid,
				    (uint32_t)mapping.inode == (uint32_t)executable.st_ino);
	}
	if (!process->mappings.sorted.count)
		mappings_copy(&process->mappings, &before);
	read_surroundings(processes, process, tid);
}

static struct process *learn(struct processes *processes, pid_t pid, pid_t tid, int64_t now_ns)
{
	struct process *process = lookup(processes, pid);

	if (!process) {
		process = add_process(processes, pid, now_ns);
		scan(processes, process, tid, now_ns);
	}
	return process;
}

static void apply_fork(struct processes *processes, const struct task_event *event)
{
	if (event->parent <= 0 || event->pid == event->parent)
		return;

	struct process *parent = learn(processes, event->parent, event->parent_tid, event->time_ns);
	struct process *child = add_process(processes, event->pid, event->time_ns);
	parent->seen_ns = event->time_ns;
	mappings_copy(&child->mappings, &parent->mappings);
	child->parent = parent->pid;
	child->path = parent->path ? xstrdup(parent->path) : NULL;
	child->executable = image_hold(parent->executable);
	child->surroundings = surroundings_hold(parent->surroundings);
	child->needs_surroundings = parent->needs_surroundings;
	child->runtime = instance_hold(parent->runtime);
	runtimes_prepare(processes->runtimes, child->runtime, child->pid);
	child->has_go_code = parent->has_go_code;
	child->is_stale = parent->is_stale;
}

static void apply_exec(struct processes *processes, const struct task_event *event)
{
	struct process *process = lookup(processes, event->pid) ?:
					  add_process(processes, event->pid, event->time_ns);

	process->is_leaving = true;
	process->exec_ns = process->seen_ns = event->time_ns;
	process->scanned_ns = 0;
}

/* The kernel maps the executable first, then its interpreter and the vDSO. */
static void apply_mapping(struct processes *processes, struct process *process,
			  const struct task_event *event)
{
	struct mapping mapping = { event->start, event->end, event->offset, event->device,
				   event->inode };

	if (process->is_leaving)
		forget_program(process);
	add_mapping(processes, process, mapping, event->path,
		    task_live_thread((struct task){ event->pid, event->tid }),
		    event->inode && process->exec_ns && !process->path);
	size_t waiting = processes->unsettled.count;
	if (process->needs_surroundings &&
	    (!waiting || processes->unsettled.items[waiting - 1] != process->pid))
		*LIST_ADD(&processes->unsettled) = process->pid;
}

void processes_apply(struct processes *processes, const struct task_event *event)
{
	struct process *process = lookup(processes, event->pid);

	if (event->kind == TASK_EVENTS_LOST) {
		for (process = processes->by_pid; process; process = process->hh.next)
			process->is_stale = process->may_have_exited = true;
	} else if (event->kind == TASK_FORK) {
		apply_fork(processes, event);
	} else if (event->kind == TASK_EXEC) {
		apply_exec(processes, event);
	} else if (event->kind == TASK_MAPPING && process) {
		apply_mapping(processes, process, event);
	} else if (event->kind == TASK_EXIT && process) {
		process->may_have_exited = true;
		process->seen_ns = event->time_ns;
	}
}

void processes_settle(struct processes *processes)
{
	LIST_EACH(pid, &processes->unsettled) {
		struct process *process = lookup(processes, *pid);

		if (process && !process->may_have_exited)
			read_surroundings(processes, process, *pid);
	}
	processes->unsettled.count = 0;
}

/* Starts afresh if the sample comes from a program whose exec or fork was not reported. */
static void check_incarnation(struct process *process, const struct incarnation *sampled)
{
	/* Running a set-user-id program ends a task's events, with what looks like an exit. */
	bool is_unreported = process->is_leaving ||
			     (process->may_have_exited && !process->mappings.sorted.count) ||
			     (process->is_stale && !process->incarnation.start_ns);
	bool is_another = process->incarnation.start_ns &&
			  memcmp(&process->incarnation, sampled, sizeof(*sampled)) != 0;

	if (is_unreported || is_another) {
		forget_program(process);
		process->is_stale = true;
	}
	process->incarnation = *sampled;
}

static void identify(struct processes *processes, struct process *process,
		     const struct record_header *sample)
{
	bool is_kernel = sample->flags & RECORD_KERNEL_THREAD;

	if (!is_kernel && !process->is_leaving)
		read_surroundings(processes, process, task_live_thread(task_of(sample)));

	struct identity_facts facts = { process->path, process->executable, process->surroundings,
					is_kernel ? processes->system.release : NULL };
	claim_clear(&process->identity.claim);
	namer_identify(processes->namer, &facts, &process->identity);
	process->window_serial = 0;
}

struct process *processes_find(struct processes *processes, const struct record_header *sample,
			       bool has_user_stack)
{
	int64_t now_ns = (int64_t)sample->time_ns;
	struct process *process = learn(processes, (pid_t)sample->pid, (pid_t)sample->tid, now_ns);

	process->seen_ns = now_ns;
	/*
	 * Inside execve, the count of execs and the event that reports one are out of step. And a
	 * CPU that stalls while writing to the ring holds back samples from before an exec.
	 */
	if (has_user_stack && now_ns >= process->exec_ns)
		check_incarnation(process, &sample->incarnation);
	if (process->is_stale && has_user_stack)
		scan(processes, process, (pid_t)sample->tid, now_ns);
	if (!process->identity.claim.service || process->is_named_early)
		identify(processes, process, sample);
	process->is_named_early = !process->incarnation.start_ns &&
				  !(sample->flags & RECORD_KERNEL_THREAD);
	return process;
}

bool processes_look_again(struct processes *processes, struct process *process,
			  const struct record_header *sample)
{
	if (process->scanned_ns &&
	    (int64_t)sample->time_ns - process->scanned_ns < RESCAN_INTERVAL_NS)
		return false;
	scan(processes, process, (pid_t)sample->tid, (int64_t)sample->time_ns);
	return true;
}

static bool is_over(const struct process *process, int64_t now_ns)
{
	int64_t idle_ns = now_ns - process->seen_ns;

	return idle_ns > IDLE_NS || (process->may_have_exited && idle_ns > EXIT_GRACE_NS &&
				     kill(process->pid, 0) && errno == ESRCH);
}

size_t processes_sweep(struct processes *processes, int64_t now_ns)
{
	struct process *process, *next;

	HASH_ITER(hh, processes->by_pid, process, next)
	if (is_over(process, now_ns))
		remove_process(processes, process);
	while (HASH_COUNT(processes->by_pid) > AGENT_MAX_PROCESSES)
		remove_process(processes, processes->by_pid);
	return HASH_COUNT(processes->by_pid);
}
