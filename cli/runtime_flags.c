#include "cli/runtime_flags.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "schema/runtime_flags.h"

static void prepend(const char *variable, const char *flags)
{
	const char *given = getenv(variable) ?: "";
	AUTO_FREE char *value = xasprintf("%s%s%s", flags, *given ? " " : "", given);

	setenv(variable, value, true);
}

/* Beside this program as it is built, or where it is installed. NULL if there is none. */
static char *find_jvm_library(void)
{
	static const char *const places[] = { ".", "../lib/stackshift" };
	AUTO_FREE char *own_path = realpath("/proc/self/exe", NULL);
	const char *folder = own_path ? dirname(own_path) : NULL;
	char *found = NULL;

	for (size_t i = 0; folder && !found && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s/" JVM_LIBRARY_NAME, folder, places[i]);

		found = realpath(path, NULL);
	}
	return found;
}

void runtime_flags_export(void)
{
	AUTO_FREE char *library = find_jvm_library();
	/* A JVM would take these for the end of the path, and then refuse to start. */
	bool is_usable = library && !strpbrk(library, "=\"");
	AUTO_FREE char *java = is_usable ? xasprintf(JVM_FLAGS " \"-agentpath:%s\"", library) :
					   NULL;

	/* Node aborts if it cannot write its map. */
	if (!access("/tmp", W_OK))
		prepend("NODE_OPTIONS", NODE_FLAGS);
	prepend("JAVA_TOOL_OPTIONS", java ?: JVM_FLAGS);
}
