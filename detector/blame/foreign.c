#include "detector/blame/foreign.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "profile/profile.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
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

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(function->name, names[i]))
			return true;
	return function->flags & (FRAME_FLAG_KERNEL | FRAME_FLAG_UNNAMED) ||
	       text_ends_with(function->name, "@plt") ||
	       starts_with_any(function->module, modules) ||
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
