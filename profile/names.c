/*
 * Takes off what profilers and compilers put around a name, outermost first, and hands the rest to
 * the grammar of its language.
 */
#include "profile/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "profile/script_names.h"
#include "profile/symbols/name_forms.h"
#include "schema/wire.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define UNNAMED_DIGITS 8
#define PLT_SUFFIX "@plt"
/* Real names settle in one pass. The bound keeps made-up ones from taking quadratic time. */
#define MAX_PASSES 16

void name_clear(struct name *name)
{
	buf_clear(&name->text);
	buf_clear(&name->parameters);
	buf_clear(&name->file);
}

char *name_of_unnamed(const char *module, uint64_t function_start)
{
	const char *slash = strrchr(module, '/');

	return xasprintf("%s+0x%0*" PRIx64, slash ? slash + 1 : module, UNNAMED_DIGITS,
			 function_start);
}

static bool is_made_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

bool name_is_unnamed(const char *name, uint64_t *function_start)
{
	const char *plus = strrchr(name, '+');

	if (!plus || !text_starts_with(plus, "+0x") || !is_made_of(plus + 3, HEX_DIGITS) ||
	    strlen(plus + 3) < UNNAMED_DIGITS)
		return false;
	if (function_start)
		*function_start = strtoull(plus + 3, NULL, 16);
	return true;
}

/* Never leaves text empty. */
static bool drop_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), size = strlen(suffix);

	if (length <= size || memcmp(text + length - size, suffix, size) != 0)
		return false;
	text[length - size] = 0;
	return true;
}

/* The annotations of flame graph tools and of perf. */
static void drop_marks(struct name *name, char *text)
{
	static const char *const marks[] = { "_[j]", "_[i]",	   "_[w]",     "_[0]",
					     "_[1]", " (inlined)", " (inline)" };

	name->is_kernel |= drop_suffix(text, "_[k]");
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		drop_suffix(text, marks[i]);
}

/* parse+0x1f, the kernel's parse+0x1f/0x80 and bpftrace's parse+31; a library keeps its offset. */
static void drop_offset(char *text)
{
	char *plus = strrchr(text, '+');

	if (!plus || plus == text || strstr(text, ".so+") || strstr(text, ".so."))
		return;
	if (is_made_of(plus + 1, DIGITS) ||
	    (text_starts_with(plus, "+0x") && is_made_of(plus + 3, HEX_DIGITS "ABCDEF/x")))
		*plus = 0;
}

static void keep_location(struct name *name, char *location)
{
	name->line = script_cut_line(location) ?: name->line;
	name->file.size = 0;
	buf_add_text(&name->file, location);
}

/* CPython's own "py::buy:shop.py" and py-spy's "buy (shop.py:12)". Returns the bare name. */
static char *read_python(struct name *name, char *text)
{
	char *mark;

	if (text_starts_with(text, "py::") && (mark = strchr(text + 4, ':')) && mark > text + 4 &&
	    mark[1] != ':') {
		*mark = 0;
		keep_location(name, mark + 1);
		return text + 4;
	}
	mark = strstr(text, " (");
	if (mark && mark > text && (strstr(mark, ".py") || mark[2] == '<') &&
	    drop_suffix(mark, ")")) {
		*mark = 0;
		keep_location(name, mark + 2);
	}
	return text;
}

static const struct suffix {
	const char *word;
	bool is_numbered; /* always, which tells it from a Go function of that name */
	bool is_part;
} suffixes[] = {
	{ "cold", false, true },
	{ "part", true, true },
	{ "__part", true, true },
	{ "_omp_fn", true, true },
	{ "constprop", true },
	{ "isra", true },
	{ "lto_priv", true },
	{ "llvm", true },
	{ "__uniq", true },
	{ "clone", true },
	{ "specialized", true },
	{ "org", true },
	{ "localalias" },
	{ "default" },
	{ "avx2" },
	{ "avx512f" },
	{ "sse4_2" },
};

/* Whether all of chain is suffixes such as .part.0.cold, and whether one marks a split. */
static bool read_suffixes(const char *chain, bool *is_part)
{
	bool has_part = false;

	while (*chain == '.') {
		size_t length = strcspn(++chain, ".");
		const struct suffix *known = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (strlen(suffixes[i].word) == length &&
			    !memcmp(chain, suffixes[i].word, length))
				known = &suffixes[i];
		if (!known && (!length || strspn(chain, DIGITS) != length))
			return false;
		chain += length;
		if (known && known->is_numbered && !(*chain && isdigit((unsigned char)chain[1])))
			return false;
		has_part |= known && known->is_part;
	}
	*is_part |= has_part;
	return true;
}

static void drop_compiler_suffixes(struct name *name, char *text)
{
	char *clone = strstr(text, " [clone .") ?: strstr(text, " (.");
	/* Rust's legacy symbols have dots of their own, before the hash. */
	char *hash = text_starts_with(text, "_ZN") ? strstr(text, "17h") : NULL;
	char *dot = strchr(hash ? hash : text, '.');

	if (clone && clone > text) {
		name->is_part |= strstr(clone, ".cold") || strstr(clone, ".part.");
		*clone = 0;
		return;
	}
	if (!dot || dot == text || memchr(text, '/', dot - text))
		return;
	/* A version, as in python3.11 */
	if (isdigit((unsigned char)dot[-1]) && isdigit((unsigned char)dot[1]))
		return;
	if (read_suffixes(dot, &name->is_part))
		*dot = 0;
}

/* memcpy@@GLIBC_2.14 and memcpy@plt. Returns whether it was the latter. */
static bool drop_version(char *text)
{
	bool is_plt = drop_suffix(text, PLT_SUFFIX);
	char *at = strchr(text, '@');

	if (at && at > text && (at[1] == '@' || isupper((unsigned char)at[1])) && !strchr(at, ' '))
		*at = 0;
	return is_plt;
}

static const char *after_thunk(const char *text)
{
	const char *thunk = strstr(text, " thunk to ");

	return thunk && thunk[strlen(" thunk to ")] ? thunk + strlen(" thunk to ") : text;
}

static void set_text(struct name *name, const char *text)
{
	name->text.size = 0;
	buf_add_text(&name->text, text);
}

static void read_native(struct name *name, char *text, bool is_go)
{
	AUTO_CLEAR(buf) struct buf demangled = {};
	bool is_plt = drop_version(text);

	if (!is_go)
		drop_compiler_suffixes(name, text);

	const char *path = after_thunk(name_demangle(text, &demangled) ? buf_text(&demangled) :
									 text);
	if (is_go || !name_from_scoped(name, path))
		set_text(name, path);
	name_tidy_dotted(name);
	if (is_plt) {
		buf_add_text(&name->text, PLT_SUFFIX);
		name->parameters.size = 0;
	}
}

/* Sets name->text from text, which it destroys. */
static void simplify(struct name *name, char *text, bool is_go)
{
	text = text_trim(text);
	drop_marks(name, text);
	if (!name_is_unnamed(text, NULL))
		drop_offset(text);
	if (!*text || *text == '[' || name_is_unnamed(text, NULL)) {
		set_text(name, *text ? text : FRAME_UNKNOWN);
		return;
	}

	char *location;
	const char *script = script_split_v8(text, &location);
	if (script && location)
		keep_location(name, location);
	if (script)
		set_text(name, script);
	else
		read_native(name, read_python(name, text), is_go);
}

/* Most names, the kernel's among them, need nothing done. */
static bool is_plain(const char *text)
{
	const char *at = text;

	while (isalnum((unsigned char)*at) || *at == '_')
		at++;
	return at > text && !*at && !(text[0] == '_' && (text[1] == 'Z' || text[1] == 'R'));
}

static void reset(struct name *name, const char *text)
{
	name->parameters.size = name->file.size = name->line = 0;
	name->is_kernel = name->is_closure = name->is_part = false;
	set_text(name, text);
}

void name_parse(struct name *name, const char *raw, bool is_go)
{
	reset(name, raw);
	/* Taking one wrapping off may lay another bare. */
	for (int pass = 0; !is_plain(buf_text(&name->text)); pass++) {
		AUTO_FREE char *before = xstrdup(buf_text(&name->text));
		AUTO_FREE char *scratch = xstrdup(before);

		simplify(name, scratch, is_go);
		if (!strcmp(before, buf_text(&name->text)))
			break;
		if (pass == MAX_PASSES)
			set_text(name, FRAME_UNKNOWN);
	}
	name->is_part |= name->is_closure;
}

bool name_is_of_runtime(const char *module)
{
	return *module == '[' && (!strcmp(module, MODULE_PYTHON) || !strcmp(module, MODULE_NODE) ||
				  !strcmp(module, MODULE_JVM));
}

void name_parse_runtime(struct name *name, const char *raw, const char *module)
{
	reset(name, *raw ? raw : FRAME_UNKNOWN);

	char *text = buf_text(&name->text);
	if (!strcmp(module, MODULE_PYTHON))
		name->is_closure = name_fold_python(text);
	if (!strcmp(module, MODULE_JVM))
		name->is_closure = name_fold_java(text);
	name->is_part = name->is_closure;
	name->text.size = strlen(text);
}

char *name_normalise(const char *raw)
{
	AUTO_CLEAR(name) struct name name = {};

	name_parse(&name, raw, false);
	return buf_take_text(&name.text);
}
