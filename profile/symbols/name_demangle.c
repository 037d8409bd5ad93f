#include <setjmp.h>
#include <string.h>

/* Keeps out libiberty.h, whose allocators have the names of ours. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

#include "base/text.h"
#include "profile/symbols/name_forms.h"

/* libiberty takes about 200 bytes of stack for each byte of a symbol. */
#define MAX_SYMBOL_BYTES 8192
/* Back references let a short symbol stand for gigabytes of text. */
#define MAX_TEXT_BYTES (256u << 10)
#define RUST_HASH_DIGITS 16

typedef int demangler(const char *symbol, int options, demangle_callbackref add, void *context);

struct output {
	struct buf *text;
	size_t start;
	jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *context)
{
	struct output *output = context;

	if (output->text->size - output->start + size > MAX_TEXT_BYTES)
		longjmp(output->too_long, 1);
	buf_add(output->text, piece, size);
}

static bool run(demangler *demangle, const char *symbol, int options, struct buf *out)
{
	struct output output = { .text = out, .start = out->size };

	if (!setjmp(output.too_long)) {
		if (demangle(symbol, options, add_piece, &output) && out->size > output.start)
			return true;
	}
	out->size = output.start;
	return false;
}

static bool demangle_cxx(const char *symbol, struct buf *out)
{
	/* Without this option, libiberty refuses every symbol of over 1,024 bytes. */
	int options = DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
	/* A dot is no part of the mangling, so it starts a compiler's suffix. */
	AUTO_FREE char *bare = xstrndup(symbol, strcspn(symbol, "."));

	return run(cplus_demangle_v3_callback, bare, options | DMGL_PARAMS, out) ||
	       run(cplus_demangle_v3_callback, bare, options, out);
}

static bool ends_in_rust_hash(const char *text)
{
	const char *last = strrchr(text, ':');

	return last && last > text && last[-1] == ':' && last[1] == 'h' &&
	       strlen(last + 2) == RUST_HASH_DIGITS &&
	       strspn(last + 2, "0123456789abcdef") == RUST_HASH_DIGITS;
}

/* A tool that knows only C++ leaves the hash and the escapes, such as $LT$, in a Rust name. */
static bool finish_rust(const char *text, struct buf *out)
{
	AUTO_CLEAR(buf) struct buf symbol = {};

	buf_add_text(&symbol, "_ZN");
	for (const char *at = text; *at; at += strspn(at, ":")) {
		int length = (int)strcspn(at, ":");

		buf_printf(&symbol, "%d%.*s", length, length, at);
		at += length;
	}
	buf_add_u8(&symbol, 'E');
	if (!run(rust_demangle_callback, buf_text(&symbol), 0, out))
		buf_add(out, text, strlen(text) - strlen("::h") - RUST_HASH_DIGITS);
	return true;
}

bool name_demangle(const char *symbol, struct buf *out)
{
	if (strlen(symbol) > MAX_SYMBOL_BYTES)
		return false;
	if (ends_in_rust_hash(symbol))
		return finish_rust(symbol, out);
	if (text_starts_with(symbol, "_R"))
		return run(rust_demangle_callback, symbol, 0, out);
	/* Rust's legacy symbols are valid C++ too. */
	return text_starts_with(symbol, "_Z") &&
	       (run(rust_demangle_callback, symbol, 0, out) || demangle_cxx(symbol, out));
}
