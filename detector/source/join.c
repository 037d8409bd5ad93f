#include "detector/source/join.h"

#include <ctype.h>

#include "base/text.h"
#include "detector/source/parse/language.h"
#include "detector/source/signature.h"
#include "profile/names.h"
#include "profile/profile.h"
#include "schema/wire.h"

/* What each kind of agreement is worth. A line settles more than a file, a file more than types. */
enum {
	SCORE_NAME = 1,
	SCORE_PART = 2, /* for each qualifier, folder or parameter */
	SCORE_WHOLE_NAME = 16,
	SCORE_FILE = 64,
	SCORE_LINE = 256,
};

#define MISMATCH (-1)
/* Only the innermost qualifiers are compared. */
#define MAX_PARTS 12

/* A name or a path, the last part first. */
struct parts {
	const char *text;
	struct span items[MAX_PARTS];
	size_t count;
};

static void add_parts(struct parts *parts, uint32_t end, const char *separators)
{
	while (end && parts->count < MAX_PARTS) {
		uint32_t start = end;

		while (start && !strchr(separators, parts->text[start - 1]))
			start--;
		if (start < end)
			parts->items[parts->count++] = (struct span){ start, end };
		end = start ? start - 1 : 0;
	}
}

static bool is_number(const struct parts *parts, size_t at)
{
	return at < parts->count && isdigit((unsigned char)parts->text[parts->items[at].start]);
}

static bool is_type(const struct parts *parts, size_t at)
{
	return at < parts->count && isupper((unsigned char)parts->text[parts->items[at].start]);
}

static void drop_part(struct parts *parts, size_t at)
{
	memmove(parts->items + at, parts->items + at + 1,
		(--parts->count - at) * sizeof(*parts->items));
}

/* Profilers write com.shop.Cart$Line.total, com/shop/Cart$Line.total or Lcom/shop/Cart;::total. */
static struct parts split_name(const char *name)
{
	struct parts parts = { name };
	const char *operator_name = strstr(name, "::operator");
	/* What Python defines inside a function is part of that function's source. */
	const char *local = strstr(name, ".<locals>.");
	uint32_t end = (uint32_t)(local ? (size_t)(local - name) : strlen(name));

	if (operator_name || text_starts_with(name, "operator")) {
		uint32_t start = operator_name ? (uint32_t)(operator_name + 2 - name) : 0;

		parts.items[parts.count++] = (struct span){ start, end };
		end = start;
	}
	add_parts(&parts, end, ":./$;");
	/* Go numbers a package's init functions, and Java its anonymous classes. */
	for (size_t at = 0; at < 2 && parts.count > 1; at++)
		if (is_number(&parts, at))
			drop_part(&parts, at);
	/* V8 marks accessors. */
	if (parts.count && (text_starts_with(name + parts.items[0].start, "get ") ||
			    text_starts_with(name + parts.items[0].start, "set ")))
		parts.items[0].start += strlen("get ");
	return parts;
}

static struct parts split_path(const char *path, size_t length)
{
	struct parts parts = { path };

	add_parts(&parts, (uint32_t)length, "/\\");
	while (parts.count && span_is_one_of(path, parts.items[parts.count - 1], ". .."))
		parts.count--;
	return parts;
}

static bool same_part(const struct parts *a, size_t a_at, const struct parts *b, size_t b_at)
{
	if (a_at >= a->count || b_at >= b->count)
		return false;

	struct span x = a->items[a_at], y = b->items[b_at];
	return span_size(x) == span_size(y) &&
	       !memcmp(a->text + x.start, b->text + y.start, span_size(x));
}

static size_t count_shared(const struct parts *a, const struct parts *b)
{
	size_t shared = 0;

	while (same_part(a, shared, b, shared))
		shared++;
	return shared;
}

uint64_t join_key(const char *name)
{
	struct parts parts = split_name(name);

	return hash_bytes(name + parts.items[0].start, span_size(parts.items[0]), 0);
}

uint64_t join_call_key(const char *name)
{
	AUTO_FREE char *called = xstrdup(name);
	const char *last = strrchr(name, '.');

	if (last && (!strcmp(last, ".__init__") || !strcmp(last, ".<init>")))
		called[last - name] = 0;
	return join_key(strstr(called, ".<locals>.") ? strrchr(called, '.') + 1 : called);
}

/* std::__1 or absl::lts_20240722: an inline namespace, which a macro usually opens. */
static bool is_version(const struct parts *parts, size_t at)
{
	const char *text = parts->text + parts->items[at].start;

	return !isupper((unsigned char)*text) &&
	       isdigit((unsigned char)text[span_size(parts->items[at]) - 1]);
}

static void remove_profiler_additions(struct parts *sampled, const struct parts *source,
				      const struct language *language)
{
	if (language == &language_java && *sampled->text == 'L' && strchr(sampled->text, ';') &&
	    !sampled->items[sampled->count - 1].start)
		sampled->items[sampled->count - 1].start++;
	for (size_t at = 1; language->has_preprocessor && at < sampled->count; at++)
		if (!same_part(sampled, at, source, at) && is_version(sampled, at))
			drop_part(sampled, at);
}

/* One name may lack the outer qualifiers of the other, as far as its language lets that happen. */
static int score_name(const char *sampled_name, const char *source_name,
		      const struct language *language, bool is_same_file)
{
	struct parts sampled = split_name(sampled_name), source = split_name(source_name);

	if (!same_part(&sampled, 0, &source, 0))
		return MISMATCH;
	remove_profiler_additions(&sampled, &source, language);

	size_t shared = count_shared(&sampled, &source);
	int score = SCORE_NAME + SCORE_PART * (int)(shared - 1);
	bool is_method = is_type(&source, 1);

	if (shared == sampled.count && shared == source.count)
		return score + SCORE_WHOLE_NAME;
	/* Go's and Java's runtimes always qualify, so a bare name there is native code. */
	if (shared == sampled.count)
		return shared > 1 || (language != &language_go && language != &language_java) ?
			       score :
			       MISMATCH;
	if (shared == source.count && shared > 1)
		return score;
	/* A free function is not the method of that name, but a macro may hide its namespace. */
	if (shared == source.count)
		return is_same_file && !is_type(&sampled, 1) ? score : MISMATCH;
	/* A Rust method is named after its type's module, and a crate may be renamed. */
	if (language == &language_rust && shared > is_method &&
	    (is_same_file ||
	     (is_method && same_part(&sampled, sampled.count - 1, &source, source.count - 1))))
		return score;
	return MISMATCH;
}

/* The sampled path has the build's folders in front, or is only an end of the source's. */
static int score_path(const char *sampled_path, size_t length, const char *source_path,
		      bool must_end_alike)
{
	struct parts sampled = split_path(sampled_path, length);
	struct parts source = split_path(source_path, strlen(source_path));
	size_t shared = count_shared(&sampled, &source);

	if (!sampled.count)
		return 0;
	if (shared == MIN(sampled.count, source.count))
		return SCORE_FILE + SCORE_PART * (int)shared;
	return shared && !must_end_alike ? SCORE_PART * (int)shared : MISMATCH;
}

/* "" if the variant names none. */
static const char *find_trait(const char *variant)
{
	if (text_starts_with(variant, "as "))
		return variant;
	return strstr(variant, " as ") ?: "";
}

/* A variant is a file, parameters or a trait, or a file and then one of the others. */
static int score_variant(const char *variant, const struct function_version *source)
{
	const char *trait = find_trait(variant);
	const char *signature = *trait ? trait : strchrnul(variant, '(');
	size_t length = (size_t)(signature - variant);

	while (length && variant[length - 1] == ' ')
		length--;

	int file = score_path(variant, length, source->path, true);
	int agreement = signature_agreement(signature + (*signature == ' '), source->parameters);
	return file == MISMATCH || agreement < 0 ? MISMATCH : file + SCORE_PART * agreement;
}

/* Rust's v0 symbols name a trait's default method after the type: <Type as Trait>::method. */
static bool is_default_method(const struct function *sampled, const struct function_version *source)
{
	const char *trait = find_trait(sampled->variant), *method = strrchr(sampled->name, ':');

	if (!*trait || !method)
		return false;
	trait += (*trait == ' ') + strlen("as ");
	AUTO_FREE char *name = xasprintf("%.*s:%s", (int)strcspn(trait, "<"), trait, method);
	return !strcmp(name, source->name);
}

/* A function with a qualified name may have moved. */
static bool may_be_in_other_file(const struct function_version *source, int name_score)
{
	return !text_starts_with(source->name, "main.") &&
	       name_score > SCORE_WHOLE_NAME + SCORE_NAME;
}

static bool is_script(const struct language *language)
{
	return language == &language_python || language == &language_javascript ||
	       language == &language_typescript || language == &language_tsx;
}

/* An interpreter has functions of its own, such as main, that a script may have too. */
static bool may_be_in_language(const struct function *sampled, const struct language *language)
{
	const char *module = sampled->module ?: "";

	if (!strcmp(module, MODULE_PYTHON))
		return language == &language_python;
	if (!strcmp(module, MODULE_NODE))
		return is_script(language) && language != &language_python;
	if (!strcmp(module, MODULE_JVM))
		return language == &language_java;
	return !is_script(language) || *sampled->file || !*module;
}

static bool is_installed(const char *file)
{
	return strstr(file, "/node_modules/") || strstr(file, "-packages/") ||
	       strstr(file, "/lib/python3") || text_starts_with(file, "node:");
}

static struct parts split_without_extension(const char *path)
{
	const char *dot = strrchr(basename(path), '.');

	return split_path(path, dot ? (size_t)(dot - path) : strlen(path));
}

/* dist/orders/service.js comes of src/orders/service.ts. Other profilers give no variant. */
static bool is_compiled_from(const struct function *sampled, const char *path)
{
	struct parts built = split_without_extension(*sampled->variant ? sampled->variant :
									 basename(sampled->file));
	struct parts source = split_without_extension(path);
	size_t whole = built.count;

	while (built.count > 1 && span_is_one_of(built.text, built.items[built.count - 1],
						 "dist build lib out esm cjs"))
		built.count--;
	return language_of_path(sampled->file) == &language_javascript &&
	       !is_installed(sampled->file) && count_shared(&built, &source) == built.count &&
	       (built.count < whole || strstr(sampled->file, "/dist/") ||
		language_of_path(path) != &language_javascript);
}

/* The variant of a script's function is its path within its package, which has to agree whole. */
static int score_script_path(const struct function *sampled, const char *path)
{
	int file = score_path(sampled->file, strlen(sampled->file), path, false);
	bool is_whole = is_installed(sampled->file) || name_is_of_runtime(sampled->module ?: "");

	if (file != MISMATCH &&
	    score_path(sampled->variant, strlen(sampled->variant), path, true) != MISMATCH &&
	    (!is_whole || strlen(path) >= strlen(sampled->variant)))
		return file;
	return language_of_path(path) != &language_python && is_compiled_from(sampled, path) ?
		       SCORE_PART :
		       MISMATCH;
}

bool join_script_is_from(const struct function *sampled, const char *path)
{
	return is_script(language_of_path(path)) && score_script_path(sampled, path) > 0;
}

const char *join_script_end(const struct function *sampled, const char *path)
{
	struct parts variant = split_without_extension(sampled->variant);
	struct parts source = split_without_extension(path);
	size_t shared = count_shared(&variant, &source);

	return shared ? path + source.items[shared - 1].start : path;
}

static int score_script(const struct function *sampled, const struct function_version *source,
			const struct language *language)
{
	int file = score_script_path(sampled, source->path);
	int name = score_name(sampled->name, source->name, language, file >= SCORE_FILE);
	bool is_inside = sampled->line >= source->first_line && sampled->line <= source->last_line;

	if (name == MISMATCH || sampled->flags & FRAME_FLAG_KERNEL)
		return 0;
	/* A bundle keeps nothing but the names. */
	if (file == MISMATCH)
		return language != &language_python && strstr(basename(sampled->file), "bundle") &&
		       !is_installed(sampled->file);
	return name + file + (file >= SCORE_FILE && is_inside ? SCORE_LINE : 0);
}

int join_score(const struct function *sampled, const struct function_version *source)
{
	const struct language *language = source->name ? language_of_path(source->path) : NULL;

	if (!language || sampled->flags & FRAME_FLAG_UNNAMED ||
	    !may_be_in_language(sampled, language))
		return 0;
	if (is_script(language))
		return score_script(sampled, source, language);

	int file = score_path(sampled->file, strlen(sampled->file), source->path, false);
	int name = score_name(sampled->name, source->name, language, file >= SCORE_FILE);
	int variant = score_variant(sampled->variant, source);
	bool is_inside = sampled->line >= source->first_line && sampled->line <= source->last_line;
	int line = file >= SCORE_FILE && is_inside ? SCORE_LINE : 0;

	if (file != MISMATCH && is_default_method(sampled, source))
		return SCORE_NAME + file + line;
	if (name == MISMATCH || variant == MISMATCH ||
	    (sampled->flags & FRAME_FLAG_KERNEL && file < SCORE_FILE))
		return 0;
	if (file == MISMATCH)
		return may_be_in_other_file(source, name);
	return name + variant + file + line;
}
