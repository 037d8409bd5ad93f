#include "detector/source/file_cache.h"

#include <utlist.h>

#include "base/hash.h"
#include "base/text.h"
#include "detector/source/parse/c_pieces.h"
#include "detector/source/parse/parser.h"

/* As in git, a NUL this early marks a file as binary. */
#define SNIFFED_BYTES 8000
/* Files are searched in a list, so small ones are charged this much to keep it short. */
#define SMALLEST_CHARGE_BYTES (32u << 10)

struct file_cache {
	struct parser *parser;
	struct source_file *idle; /* the last released first */
	size_t idle_bytes, max_bytes;
};

struct file_cache *file_cache_new(size_t max_bytes)
{
	struct file_cache *cache = xcalloc(1, sizeof(*cache));

	cache->parser = parser_new();
	cache->max_bytes = max_bytes;
	return cache;
}

static void source_file_free(struct source_file *file)
{
	LIST_EACH(piece, &file->pieces)
		if (piece->outline)
			outline_free(piece->outline);
	free(file->pieces.items);
	strtab_clear(&file->scopes);
	buf_clear(&file->package);
	free(file->text);
	free(file);
}

static void take_out(struct file_cache *cache, struct source_file *file)
{
	DL_DELETE(cache->idle, file);
	cache->idle_bytes -= file->bytes;
}

static void shrink_to(struct file_cache *cache, size_t bytes)
{
	while (cache->idle && cache->idle_bytes > bytes) {
		struct source_file *oldest = cache->idle->prev;

		take_out(cache, oldest);
		source_file_free(oldest);
	}
}

void file_cache_free(struct file_cache *cache)
{
	shrink_to(cache, 0);
	parser_free(cache->parser);
	free(cache);
}

struct source_file *file_cache_find(struct file_cache *cache, const git_oid *blob,
				    const struct language *language)
{
	for (struct source_file *file = cache->idle; file; file = file->next) {
		if (file->named_language == language && !memcmp(&file->blob, blob, sizeof(*blob))) {
			take_out(cache, file);
			return file;
		}
	}
	return NULL;
}

void source_file_release(struct source_file *file)
{
	struct file_cache *cache = file->cache;

	DL_PREPEND(cache->idle, file);
	cache->idle_bytes += file->bytes;
	shrink_to(cache, cache->max_bytes);
}

static bool starts_with(const char *data, size_t size, const char *mark)
{
	return size >= strlen(mark) && !memcmp(data, mark, strlen(mark));
}

static char *as_text(const char *data, size_t size)
{
	size_t skipped = starts_with(data, size, "\xef\xbb\xbf") ? 3 : 0;

	if (starts_with(data, size, "\xff\xfe") || starts_with(data, size, "\xfe\xff"))
		return text_decode(data, size);
	if (memchr(data, 0, MIN(size, SNIFFED_BYTES)))
		return NULL;

	size -= skipped;
	char *text = memcpy(xmalloc(size + 1), data + skipped, size);
	for (char *nul = text; (nul = memchr(nul, 0, (size_t)(text + size - nul)));)
		*nul = '\x1a';
	text[size] = 0;
	return text;
}

static uint32_t count_newlines(const char *text, const char *end)
{
	uint32_t count = 0;

	for (; (text = memchr(text, '\n', (size_t)(end - text))); text++)
		count++;
	return count;
}

/* Compilers take a file whose lines end in CR alone; the grammars do not. */
static void mend_line_ends(char *text)
{
	if (strchr(text, '\n'))
		return;
	while ((text = strchr(text, '\r')))
		*text = '\n';
}

static void cut_into_pieces(struct source_file *file, uint32_t size)
{
	AUTO_CLEAR(piece_list) struct piece_list list = {};
	uint32_t line = 1, counted_to = 0;

	if (file->language->has_preprocessor)
		c_cut_into_pieces(file->text, size, &list);
	else
		LIST_ADD(&list.pieces)->span.end = size;
	if (list.looks_like_cpp)
		file->language = &language_cpp;
	LIST_EACH(piece, &list.pieces) {
		const char *scope = strtab_keep(&file->scopes,
						strtab_get(&list.scopes, piece->scope));
		uint64_t seed = hash_text(scope, hash_text(file->language->extensions, 0));

		line += count_newlines(file->text + counted_to, file->text + piece->span.start);
		counted_to = piece->span.start;
		*LIST_ADD(&file->pieces) = (struct file_piece){
			.span = piece->span,
			.first_line = line,
			.hash = hash_bytes(file->text + counted_to, span_size(piece->span), seed),
			.scope = scope,
		};
	}
}

struct source_file *file_cache_add(struct file_cache *cache, const git_oid *blob,
				   const struct language *language, const char *data, size_t size)
{
	char *text = as_text(data, size);

	if (!text)
		return NULL;

	struct source_file *file = xcalloc(1, sizeof(*file));
	*file = (struct source_file){ *blob, language, language, text, .cache = cache };
	mend_line_ends(text);
	size = strlen(text);
	cut_into_pieces(file, (uint32_t)size);
	file->bytes = MAX(size + file->pieces.capacity * sizeof(*file->pieces.items),
			  SMALLEST_CHARGE_BYTES);
	return file;
}

const struct outline *source_file_outline(struct source_file *file, struct file_piece *piece)
{
	AUTO_CLEAR(syntax)
	struct syntax syntax = { file->text + piece->span.start, span_size(piece->span) };

	if (piece->outline || file->defeats_parser)
		return piece->outline;
	if (parser_read(file->cache->parser, file->language, piece->scope, &syntax,
			&file->package)) {
		file->defeats_parser = true;
		return NULL;
	}
	piece->outline = outline_new(&syntax);
	file->bytes += piece->outline->bytes;
	return piece->outline;
}

void source_file_qualifier(struct source_file *file, struct manifests *manifests, const char *path,
			   struct buf *out)
{
	buf_add_text(out, buf_text(&file->package));
	if (file->language->qualify)
		file->language->qualify(manifests, path, out);
	if (out->size)
		buf_add_text(out, file->language->separator);
}
