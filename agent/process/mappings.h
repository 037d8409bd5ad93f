/* The executable mappings of one process. All zeros is an empty set. */
#pragma once

#include "agent/process/image.h"

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	struct image *image; /* NULL for generated code and for a file that cannot be read */
};

struct mappings {
	LIST(struct mapping) sorted;
};

void mappings_clear(struct mappings *mappings);
void mappings_copy(struct mappings *to, const struct mappings *from);
/*
 * Takes over the reference to the image. The kernel reports no unmapping, so whatever the new
 * mapping overlaps is cut away. At AGENT_MAX_MAPPINGS, neighbours without an image are joined;
 * false, and dropped, if that makes no room.
 */
bool mappings_add(struct mappings *mappings, struct mapping mapping);
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
/* The image of that file if it is mapped here. */
struct image *mappings_find_file(const struct mappings *mappings, uint64_t device, uint64_t inode);
/* Reads a line of /proc/PID/maps, cutting it up. False unless the mapping is executable. */
bool mapping_parse(char *line, struct mapping *out, char **path);
