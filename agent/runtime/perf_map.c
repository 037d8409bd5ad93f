#include "agent/runtime/perf_map.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "agent/limits.h"
#include "agent/process/mapped_file.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"

#define PROC_FILE_MAX_BYTES (1u << 20)
#define STAT_START_TIME_FIELD 22
/* A file's time is that of the last timer tick. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS)
/* Of a map that is behind, so that catching up leaves time for the samples. */
#define CATCH_UP_PAUSE_NS (100 * NS_PER_MS)
#define FIRST_READ_BYTES 2048
#define TAIL_BYTES 64
/* Addresses are divided into regions, which share so many counts of their changes. */
#define REGION_BYTES 16384
#define REGION_COUNTS 1024

struct perf_maps {
	struct perf_map *all;
	size_t ranges; /* in all indexes */
	uint64_t last_serial;
	bool removes_files;
	char buffer[AGENT_MAX_PERF_MAP_LINE_BYTES + 1];
};

struct perf_map {
	struct perf_maps *shared;
	struct perf_map_owner owner;
	uint32_t alignment;
	int fd;
	bool was_refused;

	uint64_t serial;
	struct code_index index;
	uint64_t offset;    /* of the first line that has not been read */
	uint64_t tail_hash; /* of what comes just before that */
	bool is_inside_line, is_behind;
	struct timespec changed;
	int64_t updated_ns;
	struct perf_map *prev, *next;
	uint32_t changes[REGION_COUNTS];
};

struct perf_maps *perf_maps_new(bool removes_files)
{
	struct perf_maps *maps = xcalloc(1, sizeof(*maps));

	maps->removes_files = removes_files;
	return maps;
}

void perf_maps_free(struct perf_maps *maps)
{
	free(maps);
}

/* The last number on the line of /proc/PID/status that starts with the label, or -1. */
static long long last_number(const char *status, const char *label)
{
	const char *line = strstr(status, label), *end = line ? strchrnul(line + 1, '\n') : NULL;
	const char *tab = line ? memrchr(line, '\t', (size_t)(end - line)) : NULL;

	return tab ? strtoll(tab + 1, NULL, 10) : -1;
}

struct perf_map_owner perf_map_owner_of(struct task task, int root)
{
	AUTO_FREE char *status_path = xasprintf("/proc/%d/status", task.tid);
	AUTO_FREE char *stat_path = xasprintf("/proc/%d/stat", task.pid);
	AUTO_CLEAR(buf) struct buf status = {}, times = {};

	if (file_read(status_path, PROC_FILE_MAX_BYTES, &status, NULL) ||
	    file_read(stat_path, PROC_FILE_MAX_BYTES, &times, NULL))
		return (struct perf_map_owner){ root };

	/* The second field is the program's name in brackets, which may hold anything. */
	const char *field = strrchr(buf_text(&times), ')');
	for (int number = 2; field && number < STAT_START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	long long inner_pid = last_number(buf_text(&status), "\nNStgid:");
	return (struct perf_map_owner){
		root, inner_pid < 0 ? task.pid : (pid_t)inner_pid,
		(uid_t)last_number(buf_text(&status), "\nUid:"),
		field ? strtoll(field, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK)) : 0, task.pid
	};
}

static void start_over(struct perf_map *map)
{
	map->shared->ranges -= code_index_count(&map->index);
	code_index_clear(&map->index);
	map->serial = ++map->shared->last_serial;
	map->offset = 0;
	map->is_inside_line = map->is_behind = false;
}

struct perf_map *perf_map_new(struct perf_maps *maps, const struct perf_map_owner *owner,
			      uint32_t alignment)
{
	struct perf_map *map = xmalloc(sizeof(*map));

	*map = (struct perf_map){ maps, *owner, MAX(alignment, 1), .fd = -1 };
	DL_APPEND(maps->all, map);
	return map;
}

/* Only if the name still stands for the file that was read: a later process may have the pid. */
static void remove_file(struct perf_map *map)
{
	AUTO_FREE char *name = xasprintf("perf-%d.map", map->owner.inner_pid);
	AUTO_CLOSE int folder = openat(map->owner.root, "tmp", O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat opened, present;

	if (!fstat(map->fd, &opened) && !fstatat(folder, name, &present, AT_SYMLINK_NOFOLLOW) &&
	    opened.st_dev == present.st_dev && opened.st_ino == present.st_ino)
		unlinkat(folder, name, 0);
}

/* One that waits to be reaped has no executable either. */
static bool has_ended(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/exe", pid);

	return access(path, F_OK) && errno == ENOENT;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	if (map->shared->removes_files && has_ended(map->owner.pid)) {
		perf_map_open(map);
		remove_file(map);
	}
	start_over(map);
	DL_DELETE(map->shared->all, map);
	fd_close(&map->fd);
	free(map);
}

/* A process may have started as root, of the host or of its container. */
static const char *find_fault(const struct perf_map_owner *owner, const struct stat *file)
{
	int64_t booted_ns = clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME);
	int64_t started_ns = booted_ns + owner->start_ns - FILE_TIME_SLACK_NS;
	struct stat root;

	if (file->st_uid != owner->user && file->st_uid &&
	    (fstat(owner->root, &root) || file->st_uid != root.st_uid))
		return "it is another user's";
	if (file->st_nlink > 1)
		return "it is a link to another file";
	if ((COMPARE(file->st_mtim.tv_sec, started_ns / NS_PER_S) ?:
		     COMPARE(file->st_mtim.tv_nsec, started_ns % NS_PER_S)) < 0)
		return "it is older than the process";
	return NULL;
}

/* Takes the file that is now at the path, if that is acceptable. */
static void reopen(struct perf_map *map)
{
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", map->owner.inner_pid);
	AUTO_CLOSE int found = map->owner.inner_pid ? mapped_file_find_in(map->owner.root, path,
									  O_NOFOLLOW, &status) :
						      -1;
	const char *fault = found < 0 ? NULL : find_fault(&map->owner, &status);
	if (fault && !map->was_refused)
		log_debug("not reading a process's %s: %s", path, fault);
	map->was_refused |= fault != NULL;

	int fd = found < 0 || fault ? -1 : mapped_file_open(found);
	if (fd < 0)
		return;
	fd_close(&map->fd);
	map->fd = fd;
	start_over(map);
}

void perf_map_open(struct perf_map *map)
{
	if (map->fd < 0)
		reopen(map);
}

bool perf_map_is_open(const struct perf_map *map)
{
	return map->fd >= 0;
}

/* Takes a number and the space after it. */
static bool read_hex(char **at, uint64_t *out)
{
	char *digit = *at + 2 * ((*at)[0] == '0' && (*at)[1] == 'x'), *first = digit;

	*out = hex_take(&digit, 2 * sizeof(*out));
	*at = digit + 1;
	return digit > first && *digit == ' ';
}

/* Returns where the name starts, or NULL. The line ends in a newline or a NUL. */
static char *parse_line(char *line, struct code_range *range)
{
	uint64_t size;

	if (!read_hex(&line, &range->start) || !read_hex(&line, &size) || !size ||
	    size > CODE_MAX_BYTES || range->start + size < range->start)
		return NULL;
	range->size = size;
	return line;
}

static void count_change(struct perf_map *map, struct code_span span)
{
	uint64_t first = span.start / REGION_BYTES, last = (span.end - 1) / REGION_BYTES;

	for (uint64_t i = 0; i <= last - first && i < REGION_COUNTS; i++)
		map->changes[(first + i) % REGION_COUNTS]++;
}

/* Returns how many bytes it is done with. A last line without its end is left for later. */
static size_t index_lines(struct perf_map *map, char *text, size_t size)
{
	char *line = text;

	for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
		struct code_range range = { .offset = map->offset + (size_t)(line - text) };

		if (!map->is_inside_line && parse_line(line, &range) &&
		    !(range.start % map->alignment))
			count_change(map, code_index_add(&map->index, range));
		map->is_inside_line = false;
	}
	if (line > text || size < AGENT_MAX_PERF_MAP_LINE_BYTES)
		return (size_t)(line - text);
	map->is_inside_line = true;
	return size;
}

static void keep_limit(struct perf_maps *maps)
{
	while (maps->all && maps->ranges > AGENT_MAX_CODE_RANGES) {
		struct perf_map *largest = maps->all;

		for (struct perf_map *map = maps->all; map; map = map->next)
			if (code_index_count(&map->index) > code_index_count(&largest->index))
				largest = map;
		maps->ranges -= code_index_count(&largest->index);
		code_index_forget_older(&largest->index);
		maps->ranges += code_index_count(&largest->index);
	}
}

/* False at the end of the file. */
static bool read_more(struct perf_map *map)
{
	struct perf_maps *shared = map->shared;
	ssize_t size = pread(map->fd, shared->buffer, AGENT_MAX_PERF_MAP_LINE_BYTES,
			     (off_t)map->offset);

	shared->ranges -= code_index_count(&map->index);
	map->offset += index_lines(map, shared->buffer, (size_t)MAX(size, 0));
	shared->ranges += code_index_count(&map->index);
	keep_limit(shared);
	return size == AGENT_MAX_PERF_MAP_LINE_BYTES;
}

static uint64_t hash_tail(const struct perf_map *map)
{
	char tail[TAIL_BYTES];
	size_t wanted = MIN(map->offset, sizeof(tail));
	ssize_t size = pread(map->fd, tail, wanted, (off_t)(map->offset - wanted));

	return hash_bytes(tail, (size_t)MAX(size, 0), 0);
}

static void read_changes(struct perf_map *map, uint64_t file_bytes)
{
	if ((map->offset && hash_tail(map) != map->tail_hash) ||
	    file_bytes > CODE_MAX_OFFSET - AGENT_PERF_MAP_STEP_BYTES)
		start_over(map);
	if (file_bytes > CODE_MAX_OFFSET - AGENT_PERF_MAP_STEP_BYTES)
		return;
	if (file_bytes > map->offset + AGENT_PERF_MAP_BACKLOG_BYTES) {
		start_over(map);
		map->offset = file_bytes - AGENT_PERF_MAP_BACKLOG_BYTES / 2;
		map->is_inside_line = true;
	}

	uint64_t end = map->offset + AGENT_PERF_MAP_STEP_BYTES;
	do
		map->is_behind = read_more(map);
	while (map->is_behind && map->offset < end);
	map->tail_hash = hash_tail(map);
}

void perf_map_update(struct perf_map *map, int64_t time_ns)
{
	struct stat status;

	if (time_ns <= map->updated_ns + (map->is_behind ? CATCH_UP_PAUSE_NS : 0))
		return;
	map->updated_ns = clock_monotonic_ns();
	/* A runtime goes on writing to a file that was cleared out of /tmp, so that one is kept. */
	if (map->fd < 0 || fstat(map->fd, &status) || !status.st_nlink) {
		reopen(map);
		if (map->fd < 0 || fstat(map->fd, &status))
			return;
	}
	if (map->is_behind || (uint64_t)status.st_size != map->offset ||
	    memcmp(&status.st_mtim, &map->changed, sizeof(map->changed)) != 0)
		read_changes(map, (uint64_t)status.st_size);
	map->changed = status.st_mtim;
}

bool perf_map_find(struct perf_map *map, uint64_t address, struct perf_map_entry *out)
{
	const struct code_range *range = map->is_behind ? NULL :
							  code_index_find(&map->index, address);

	if (range)
		*out = (struct perf_map_entry){ *range, hash_pair(map->serial, range->offset) };
	return range;
}

uint64_t perf_map_key_at(const struct perf_map *map, uint64_t address)
{
	uint64_t version = map->serial << 32 | map->changes[address / REGION_BYTES % REGION_COUNTS];

	return map->is_behind ? 0 : address ^ hash_scatter(version);
}

/* Whether the text holds a line and, if the next starts with #, that one too. */
static bool is_enough(const char *text)
{
	const char *end = strchr(text, '\n');

	return end && end[1] && (end[1] != '#' || strchr(end + 1, '\n'));
}

char *perf_map_read(struct perf_map *map, const struct perf_map_entry *entry, char **more,
		    size_t *read_bytes)
{
	char *text = map->shared->buffer;
	struct code_range range;

	for (size_t wanted = FIRST_READ_BYTES;; wanted *= 8) {
		ssize_t size = pread(map->fd, text, MIN(wanted, AGENT_MAX_PERF_MAP_LINE_BYTES),
				     (off_t)entry->range.offset);

		text[MAX(size, 0)] = 0;
		*read_bytes += (size_t)MAX(size, 0);
		if (size != (ssize_t)wanted || is_enough(text))
			break;
	}

	char *name = parse_line(text, &range), *end = strchrnul(text, '\n');
	if (!name || !*end || range.start != entry->range.start)
		return NULL;
	char *second_end = end[1] == '#' ? strchr(end + 1, '\n') : NULL;
	*end = 0;
	*more = second_end ? end + 2 : end;
	if (second_end)
		*second_end = 0;
	return name;
}
