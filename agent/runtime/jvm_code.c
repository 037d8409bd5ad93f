#include "agent/runtime/jvm_code.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "jvm/perf_map.h"
#include "schema/wire.h"

/*
 * The JDK's own maps have `void com.shop.Cart.add(int)`. What is not a method is one of the JVM's
 * stubs, such as `itable stub` or `I2C/C2I adapters(0xb)`, and goes in brackets.
 */
static struct runtime_function *function_of(struct memo *memo, char *text)
{
	*strchrnul(text, '(') = 0;
	text = text_trim(text);

	const char *space = strrchr(text, ' '), *name = space ? space + 1 : text;
	bool is_method = strchr(name, '.') || strstr(name, "::");
	uint64_t key = hash_text(is_method ? name : text, 0) + is_method;
	struct runtime_function *function = memo_get(memo, MEMO_FUNCTION, key);
	if (function)
		return function;

	AUTO_FREE char *stub = is_method ? NULL : xasprintf("[%s]", text);
	function = memo_add(memo, MEMO_FUNCTION, key, sizeof(*function));
	*function = (struct runtime_function){ MODULE_JVM, memo_text(memo, stub ?: name), "", "" };
	return function;
}

static size_t count_of(const char *text, char separator)
{
	size_t count = 0;

	for (; text && (text = strchr(text, separator)); text++)
		count++;
	return count;
}

static uint32_t take_hex(char **at)
{
	return (uint32_t)hex_take(at, 2 * sizeof(uint32_t));
}

static bool parse_parts(struct memo *memo, struct jvm_code *code, char *rest)
{
	for (char *text; (text = strsep(&rest, "\t"));) {
		uint32_t caller = take_hex(&text);

		if (*text != ' ' || caller >= code->part_count ||
		    code->part_count > JVM_MAP_MAX_PARTS)
			return false;
		code->parts[code->part_count++] = (struct jvm_part){ function_of(memo, text + 1),
								     &code->parts[caller],
								     code->parts[0].kind };
	}
	return true;
}

static bool parse_stretches(struct jvm_code *code, char *at)
{
	for (uint32_t last = 0; *at; at += *at == ' ') {
		uint32_t end = take_hex(&at);

		if (*at++ != ':' || end <= last)
			return false;
		uint32_t part = take_hex(&at);
		if (part >= code->part_count)
			return false;
		code->stretches[code->stretch_count++] = (struct jvm_stretch){ end, part };
		last = end;
	}
	return true;
}

static enum jvm_code_kind kind_of(const char *name)
{
	if (!strcmp(name, JVM_MAP_INTERPRETER))
		return JVM_CODE_INTERPRETER;
	return strcmp(name, JVM_MAP_METHODS) ? JVM_CODE_PLAIN : JVM_CODE_METHODS;
}

struct jvm_code jvm_code_parse(struct memo *memo, char *name, char *more)
{
	struct jvm_code code = { .part_count = 1 };
	char *stretches = strsep(&more, "\t");

	code.parts = ARENA_NEW(&memo->arena, struct jvm_part,
			       MIN(2 + count_of(more, '\t'), JVM_MAP_MAX_PARTS + 1));
	code.stretches = ARENA_NEW(&memo->arena, struct jvm_stretch, count_of(stretches, ':'));
	code.parts[0].kind = kind_of(name);
	code.parts[0].function = function_of(memo, name);
	if (!parse_parts(memo, &code, more) || !parse_stretches(&code, stretches))
		code.stretch_count = 0;
	return code;
}

struct jvm_part *jvm_code_part_at(const struct jvm_code *code, uint64_t offset)
{
	uint32_t low = 0, high = code->stretch_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (code->stretches[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return &code->parts[low < code->stretch_count ? code->stretches[low].part : 0];
}
