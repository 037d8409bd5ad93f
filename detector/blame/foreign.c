#include "detector/blame/foreign.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "profile/names.h"
#include "profile/profile.h"
#include "schema/wire.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool file_is_of_dependency(const char *file)
{
	return strstr(file, "/node_modules/") || strstr(file, "-packages/");
}

/* A service may itself be installed among Python's packages, so those count as its own. */
static bool is_foreign_script(const struct function *function)
{
	const char *file = function->file;

	if (!strcmp(function->module, MODULE_PYTHON))
		return text_starts_with(file, "<frozen ") ||
		       ((strstr(file, "/lib/python3") || strstr(file, "/lib64/python3")) &&
			!file_is_of_dependency(file));
	/* A function without a name belongs to the source of one that has. */
	return text_starts_with(file, "node:") || file_is_of_dependency(file) ||
	       !strcmp(function->name, FRAME_ANONYMOUS);
}

static bool is_foreign_to_runtime(const struct function *function)
{
	static const char *const packages[] = { "java.",   "javax.", "jdk.", "sun.",
						"kotlin.", "scala.", NULL };

	if (*function->name == '[')
		return true;
	if (strcmp(function->module, MODULE_JVM) != 0)
		return is_foreign_script(function);
	return starts_with_any(function->name, packages) || strstr(function->name, "$$Lambda");
}

static bool is_runtime_binary(const char *module)
{
	static const char *const prefixes[] = { "python3",  "libpython3", "libnode.", "libjvm.",
						"libjava.", "libjli.",	  NULL };

	return starts_with_any(module, prefixes) || !strcmp(module, "node") ||
	       !strcmp(module, "python");
}

bool function_is_foreign(const struct function *function)
{
	static const char *const modules[] = { "libc.",	      "libc-",	    "libm.",
					       "ld-",	      "libpthread", "libstdc++",
					       "libc++",      "libgcc",	    "libjemalloc",
					       "libtcmalloc", "libssl.",    "libcrypto.",
					       "libz.",	      "[vdso]",	    NULL };
	static const char *const prefixes[] = {
		"__",	 "_int_",  "_IO_",    "operator new", "operator delete",
		"std::", "core::", "alloc::", "runtime.",     "syscall.",
		"java.", "jdk.",   NULL
	};
	/* Folded stacks have no modules. */
	static const char *const names[] = { "malloc", "calloc", "realloc", "free",
					     "cfree",  "memcpy", "memmove", "memset",
					     "memcmp", "strlen", "strcmp" };

	if (name_is_of_runtime(function->module))
		return is_foreign_to_runtime(function);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(function->name, names[i]))
			return true;
	return function->flags & (FRAME_FLAG_KERNEL | FRAME_FLAG_UNNAMED) ||
	       text_ends_with(function->name, "@plt") ||
	       starts_with_any(function->module, modules) || is_runtime_binary(function->module) ||
	       starts_with_any(function->name, prefixes);
}

/* Whether "gc" is a word of the name, as in runtime.gcDrain, JS_RunGC or mrb_full_gc. */
static bool has_gc_word(const char *name)
{
	for (const char *at = name; (at = strcasestr(at, "gc")); at++) {
		bool starts = at == name || !isalpha((unsigned char)at[-1]) ||
			      (*at == 'G' && islower((unsigned char)at[-1]));

		if (starts && !islower((unsigned char)at[2]))
			return true;
	}
	return false;
}

bool function_is_collector(const struct function *function)
{
	static const char *const marks[] = { "runtime.bgsweep", "scaveng",   "garbage",
					     "G1Concurrent",	"G1ParScan", "MarkCompact",
					     "ConcurrentMark" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strcasestr(function->name, marks[i]))
			return true;
	return has_gc_word(function->name);
}
