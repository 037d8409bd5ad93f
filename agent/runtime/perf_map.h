/*
 * A process's /tmp/perf-PID.map: lines of `START SIZE NAME`, in hexadecimal, to which a runtime
 * appends as it generates code. A line that starts with # says more about the one before it.
 *
 * Only the lines' positions are kept, and a name is read when a sample needs it. Anybody may have
 * put the file there, so it is opened only if the process could have written it.
 */
#pragma once

#include <sys/types.h>

#include "agent/process/task.h"
#include "agent/runtime/code_index.h"

/* What all maps share: a buffer, and the limit on their indexes. */
struct perf_maps;

/* With removes_files, a map's file goes when it is freed, if its process has ended by then. */
struct perf_maps *perf_maps_new(bool removes_files);
void perf_maps_free(struct perf_maps *maps);

struct perf_map_owner {
	int root;	 /* stays the caller's, and has to outlive the map */
	pid_t inner_pid; /* in its own namespace; 0 if unknown, and then there is no map */
	uid_t user;
	int64_t start_ns; /* CLOCK_BOOTTIME */
	pid_t pid;
};

struct perf_map_owner perf_map_owner_of(struct task task, int root);

struct perf_map;

/* Lines whose start is no multiple of alignment are left out. */
struct perf_map *perf_map_new(struct perf_maps *maps, const struct perf_map_owner *owner,
			      uint32_t alignment);
void perf_map_free(struct perf_map *map);

/* Opens the file, if it is there by now, without reading it. */
void perf_map_open(struct perf_map *map);
bool perf_map_is_open(const struct perf_map *map);
/* Reads on, a bounded amount, unless that has been done since this monotonic time. */
void perf_map_update(struct perf_map *map, int64_t time_ns);

struct perf_map_entry {
	struct code_range range;
	uint64_t key; /* of this line, among all maps and for all time */
};

/* False also while there are lines left to read, since they may replace the answer. */
bool perf_map_find(struct perf_map *map, uint64_t address, struct perf_map_entry *out);
/*
 * A key for what is at the address, among all maps, which changes whenever that may have. It is
 * much quicker to come by than the entry. 0 while there are lines left to read.
 */
uint64_t perf_map_key_at(const struct perf_map *map, uint64_t address);
/*
 * The entry's name, which the caller may cut up until the next call on any map; NULL if the file
 * has changed. *more is the line after it without its #, or "". Adds to *read_bytes.
 */
char *perf_map_read(struct perf_map *map, const struct perf_map_entry *entry, char **more,
		    size_t *read_bytes);
