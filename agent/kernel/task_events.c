#include "agent/kernel/task_events.h"

#include <dirent.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "agent/kernel/requirements.h"
#include "agent/limits.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/log.h"

/* An exec leaves about 1 KB, and the buffers are emptied within tens of milliseconds. */
#define BUFFER_BYTES (128u << 10)

struct cpu_buffer {
	int cpu, fd;
	struct perf_event_mmap_page *page;
};

struct task_events {
	LIST(struct cpu_buffer) buffers;
	LIST(struct pollfd) watches; /* one for each thread or cgroup, and CPU */
	size_t watches_to_check;     /* at this many, those that have ended are closed */
	bool has_warned;
	int epoll_fd;
	struct buf record;
	LIST(struct task_event) queue; /* by time */
	size_t next;
};

static struct perf_event_attr attributes_of(bool reports)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .sample_type = PERF_SAMPLE_TIME,
					 .sample_id_all = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC,
					 .watermark = 1,
					 .wakeup_watermark = 1,
					 .task = reports,
					 .comm = reports,
					 .comm_exec = reports,
					 .mmap = reports,
					 .mmap2 = reports };
}

static int open_for_scope(enum scope_kind scope, int cgroup_fd, int cpu)
{
	/*
	 * With SCOPE_PIDS this one only owns the buffer, which has to outlast any watched thread.
	 */
	struct perf_event_attr attributes = attributes_of(scope != SCOPE_PIDS);

	if (scope == SCOPE_CGROUP)
		return cpu_open_event(&attributes, cgroup_fd, cpu, PERF_FLAG_PID_CGROUP);
	return cpu_open_event(&attributes, -1, cpu, 0);
}

bool task_events_can_watch_cgroup(int cgroup_fd)
{
	AUTO_CLOSE int fd = open_for_scope(SCOPE_CGROUP, cgroup_fd, sched_getcpu());

	return fd >= 0;
}

/* Takes over fd. */
static int add_buffer(struct task_events *events, int cpu, int fd, struct error *error)
{
	void *page = mmap(NULL, getpagesize() + BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			  fd, 0);

	if (page == MAP_FAILED) {
		int err = error_from_errno(error,
					   "cannot map the events of CPU %d; raise the limit "
					   "on locked memory or grant CAP_IPC_LOCK",
					   cpu);
		close(fd);
		return err;
	}
	*LIST_ADD(&events->buffers) = (struct cpu_buffer){ cpu, fd, page };
	if (epoll_ctl(events->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }))
		return error_from_errno(error, "cannot wait for the events of CPU %d", cpu);
	return 0;
}

int task_events_new(const struct cpus *cpus, enum scope_kind scope, int cgroup_fd,
		    struct task_events **out, struct error *error)
{
	AUTO(task_events) struct task_events *events = xcalloc(1, sizeof(*events));

	events->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	LIST_EACH(cpu, &cpus->numbers) {
		int fd = open_for_scope(scope, cgroup_fd, *cpu);

		if (fd == -ENODEV)
			continue;
		int err = fd < 0 ? requirements_explain_perf(fd, error) :
				   add_buffer(events, *cpu, fd, error);
		if (err)
			return err;
	}
	*out = MOVE(events);
	return 0;
}

void task_events_free(struct task_events *events)
{
	if (!events)
		return;
	LIST_EACH(watch, &events->watches)
		close(watch->fd);
	LIST_EACH(buffer, &events->buffers) {
		munmap(buffer->page, getpagesize() + BUFFER_BYTES);
		close(buffer->fd);
	}
	LIST_EACH(event, &events->queue)
		free(event->path);
	fd_close(&events->epoll_fd);
	buf_clear(&events->record);
	free(events->watches.items);
	free(events->buffers.items);
	free(events->queue.items);
	free(events);
}

/* A watch hangs up once its thread and all that inherited it have ended. */
static void close_ended_watches(struct task_events *events)
{
	size_t kept = 0;

	if (events->watches.count < events->watches_to_check)
		return;
	poll(events->watches.items, events->watches.count, 0);
	LIST_EACH(watch, &events->watches)
		if (watch->revents & POLLHUP)
			close(watch->fd);
		else
			events->watches.items[kept++] = *watch;
	events->watches.count = kept;
	events->watches_to_check = MIN(2 * kept, AGENT_MAX_WATCHES - events->buffers.count);
}

/* Takes over fd, which may be a negative errno. */
static int add_watch(struct task_events *events, const struct cpu_buffer *buffer, int fd)
{
	if (fd < 0)
		return fd;
	LIST_ADD(&events->watches)->fd = fd;
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) ? -errno : 0;
}

static int watch_thread(struct task_events *events, pid_t tid)
{
	struct perf_event_attr attributes = attributes_of(true);
	int err = events->watches.count + events->buffers.count > AGENT_MAX_WATCHES ? -EMFILE : 0;

	attributes.inherit = 1;
	LIST_EACH(buffer, &events->buffers)
		if (!err)
			err = add_watch(events, buffer,
					cpu_open_event(&attributes, tid, buffer->cpu, 0));
	return err;
}

int task_events_watch_cgroup(struct task_events *events, int cgroup_fd)
{
	int err = 0;

	LIST_EACH(watch, &events->watches)
		close(watch->fd);
	events->watches.count = 0;
	LIST_EACH(buffer, &events->buffers)
		if (!err)
			err = add_watch(events, buffer,
					open_for_scope(SCOPE_CGROUP, cgroup_fd, buffer->cpu));
	return err;
}

DEFINE_AUTO(folder, DIR, closedir)

void task_events_watch(struct task_events *events, pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	AUTO(folder) DIR *threads = opendir(path);

	close_ended_watches(events);
	for (struct dirent *entry; threads && (entry = readdir(threads));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		int err = tid ? watch_thread(events, tid) : 0;

		if (!err || err == -ESRCH || events->has_warned)
			continue;
		log_warn(
			"cannot watch every thread of process %d (%s), so its short-lived children "
			"may lack stacks; --cgroup has no such limit",
			pid, strerror(-err));
		events->has_warned = true;
	}
}

int task_events_wake_fd(const struct task_events *events)
{
	return events->epoll_fd;
}

static void parse_mapping(struct cursor *in, struct task_event *event)
{
	event->start = cursor_u64(in);
	event->end = event->start + cursor_u64(in);
	event->offset = cursor_u64(in);

	uint32_t major = cursor_u32(in), minor = cursor_u32(in);
	event->device = makedev(major, minor);
	event->inode = cursor_u64(in);
	cursor_bytes(in, 16); /* the inode's generation, the protection and the flags */
	event->path = xstrdup(cursor_string(in));
}

/* The layouts are in linux/perf_event.h. False for a record that is of no interest. */
static bool parse_record(const struct perf_event_header *header, struct task_event *event)
{
	struct cursor in = cursor_new(header + 1, header->size - sizeof(*header));

	memcpy(&event->time_ns, in.end - sizeof(event->time_ns), sizeof(event->time_ns));
	if (header->type == PERF_RECORD_LOST) {
		event->kind = TASK_EVENTS_LOST;
		cursor_u64(&in);
		event->lost = cursor_u64(&in);
		return true;
	}
	event->pid = (pid_t)cursor_u32(&in);
	if (event->pid <= 0) /* outside the agent's pid namespace */
		return false;
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
		event->kind = header->type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
		event->parent = (pid_t)cursor_u32(&in);
		event->tid = (pid_t)cursor_u32(&in);
		event->parent_tid = (pid_t)cursor_u32(&in);
		return event->pid == event->tid;
	}
	event->tid = (pid_t)cursor_u32(&in);
	if (header->type == PERF_RECORD_MMAP2) {
		event->kind = TASK_MAPPING;
		parse_mapping(&in, event);
		return true;
	}
	event->kind = TASK_EXEC;
	return header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void collect_buffer(struct task_events *events, struct perf_event_mmap_page *page)
{
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;

	while (tail < head) {
		size_t at = tail % BUFFER_BYTES;
		size_t size = ((const struct perf_event_header *)(data + at))->size;
		size_t before_wrap = MIN(size, BUFFER_BYTES - at);
		struct task_event event = {};

		events->record.size = 0;
		buf_add(&events->record, data + at, before_wrap);
		buf_add(&events->record, data, size - before_wrap);
		if (parse_record((const void *)events->record.data, &event))
			*LIST_ADD(&events->queue) = event;
		tail += size;
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

static int compare_events(const void *left, const void *right)
{
	const struct task_event *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->kind, b->kind);
}

void task_events_collect(struct task_events *events)
{
	size_t kept = 0;

	LIST_EACH(event, &events->queue)
		if (event < events->queue.items + events->next)
			free(event->path);
		else
			events->queue.items[kept++] = *event;
	events->queue.count = kept;
	events->next = 0;
	LIST_EACH(buffer, &events->buffers)
		collect_buffer(events, buffer->page);
	mem_sort(events->queue.items, events->queue.count, sizeof(struct task_event),
		 compare_events);
}

const struct task_event *task_events_next(struct task_events *events, int64_t until_ns)
{
	if (events->next == events->queue.count ||
	    events->queue.items[events->next].time_ns > until_ns)
		return NULL;
	return &events->queue.items[events->next++];
}
