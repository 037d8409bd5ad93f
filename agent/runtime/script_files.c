#include "agent/runtime/script_files.h"

#include <ctype.h>
#include <string.h>

#include "agent/process/mapped_file.h"
#include "base/file.h"
#include "profile/script_names.h"

#define MAX_PACKAGE_DEPTH 12
#define DEPENDENCIES "/node_modules/"

/* The start of the part of path that comes before the one at `part`; path if there is none. */
static const char *part_before(const char *path, const char *part)
{
	const char *slash = part - path > 1 ? memrchr(path, '/', (size_t)(part - path) - 1) : NULL;

	return slash ? slash + 1 : path;
}

static bool has_neighbour(int root, const char *path, const char *part, const char *name)
{
	AUTO_FREE char *neighbour = xasprintf("%.*s%s", (int)(part - path), path, name);
	struct stat status;
	AUTO_CLOSE int fd = mapped_file_find_in(root, neighbour, 0, &status);

	return fd >= 0;
}

static bool can_be_imported(const char *folder)
{
	const char *end = folder;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end > folder && *end == '/' && !isdigit((unsigned char)*folder);
}

/* For a file in a folder without __init__.py: its path within the project, else its name. */
static const char *path_in_project(int root, const char *path)
{
	const char *part = basename(path);

	for (int depth = 0; depth < MAX_PACKAGE_DEPTH && part > path + 1; depth++) {
		for (const char *const *mark = script_python_marks; *mark; mark++)
			if (has_neighbour(root, path, part, *mark))
				return part;
		part = part_before(path, part);
		if (!can_be_imported(part))
			break;
	}
	return basename(path);
}

const char *script_python_variant(int root, const char *path)
{
	const char *part = basename(path);

	for (int depth = 0; *path == '/' && depth < MAX_PACKAGE_DEPTH && part > path + 1 &&
			    has_neighbour(root, path, part, "__init__.py");
	     depth++)
		part = part_before(path, part);
	return *path == '/' && part == basename(path) ? path_in_project(root, path) : part;
}

const char *script_node_variant(int root, const char *path)
{
	const char *name = basename(path), *part = name, *dependency = NULL;

	if (*path != '/')
		return strchr(path, ':') ? path : name;
	for (const char *at = path; (at = strstr(at, DEPENDENCIES)); at++)
		dependency = at + strlen(DEPENDENCIES);
	if (dependency)
		return dependency;
	for (int depth = 0; depth < MAX_PACKAGE_DEPTH && part > path; depth++) {
		if (has_neighbour(root, path, part, "package.json"))
			return part;
		part = part_before(path, part);
	}
	return name;
}
