#include "base/compress.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define CHUNK_BYTES 131072
/* On a profile, the default level takes three times as long to save another sixth. */
#define GZIP_LEVEL 2
/* zlib's way to ask for a gzip header. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

void compress_zstd(const void *data, size_t size, int level, struct buf *out)
{
	size_t bound = ZSTD_compressBound(size);
	size_t written = ZSTD_compress(buf_reserve(out, bound), bound, data, size, level);

	if (ZSTD_isError(written))
		abort(); /* With room for the bound, only memory can run out. */
	out->size += written;
}

void compress_gzip(const void *data, size_t size, struct buf *out)
{
	z_stream stream = { .next_in = data, .avail_in = (uInt)size };

	if (size > INT_MAX || deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
					   Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	stream.avail_out = (uInt)deflateBound(&stream, size);
	stream.next_out = buf_reserve(out, stream.avail_out);
	deflate(&stream, Z_FINISH);
	out->size += stream.total_out;
	deflateEnd(&stream);
}

static bool is_gzip(const void *data, size_t size)
{
	return size >= 2 && !memcmp(data, "\x1f\x8b", 2);
}

static bool is_zstd(const void *data, size_t size)
{
	return size >= 4 && !memcmp(data, "\x28\xb5\x2f\xfd", 4);
}

bool compress_recognise(const void *data, size_t size)
{
	return is_gzip(data, size) || is_zstd(data, size);
}

static pthread_key_t context_key, counts_key;

static void free_context(void *context)
{
	ZSTD_freeDCtx(context);
}

static void free_counts_context(void *context)
{
	ZSTD_freeCCtx(context);
}

static void create_keys(void)
{
	pthread_key_create(&context_key, free_context);
	pthread_key_create(&counts_key, free_counts_context);
}

static pthread_once_t keys_once = PTHREAD_ONCE_INIT;

void compress_counts(const void *data, size_t size, struct buf *out)
{
	size_t bound = ZSTD_compressBound(size);

	pthread_once(&keys_once, create_keys);
	ZSTD_CCtx *context = pthread_getspecific(counts_key);
	if (!context) {
		context = ZSTD_createCCtx();
		if (!context || pthread_setspecific(counts_key, context))
			abort();
		/* Chance matches cost time, and more space than the entropy coder would take. */
		ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
		ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7);
		ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, 6);
	}

	size_t written = ZSTD_compress2(context, buf_reserve(out, bound), bound, data, size);
	if (ZSTD_isError(written))
		abort();
	out->size += written;
}

/* Making a context costs more than expanding a small block, so each thread keeps one. */
static ZSTD_DCtx *thread_context(void)
{
	pthread_once(&keys_once, create_keys);
	ZSTD_DCtx *context = pthread_getspecific(context_key);
	if (!context) {
		context = ZSTD_createDCtx();
		if (!context || pthread_setspecific(context_key, context))
			abort();
	}
	ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
	return context;
}

static int expand_zstd(const void *data, size_t size, size_t max_bytes, struct buf *out)
{
	unsigned long long declared = ZSTD_getFrameContentSize(data, size);
	bool is_declared = declared < ZSTD_CONTENTSIZE_ERROR;
	ZSTD_DCtx *context = thread_context();
	ZSTD_inBuffer from = { .src = data, .size = size };

	if (is_declared && declared > max_bytes)
		return -EFBIG;
	size_t room = is_declared ? (size_t)declared + 1 : CHUNK_BYTES;
	for (size_t start = out->size;; room = CHUNK_BYTES) {
		ZSTD_outBuffer to = { .dst = buf_reserve(out, room), .size = room };
		size_t pending = ZSTD_decompressStream(context, &to, &from);

		if (ZSTD_isError(pending))
			return -EBADMSG;
		out->size += to.pos;
		if (out->size - start > max_bytes)
			return -EFBIG;
		if (from.pos == from.size && (!pending || to.pos < to.size))
			return pending ? -EBADMSG : 0;
	}
}

static int inflate_members(z_stream *stream, size_t max_bytes, struct buf *out)
{
	for (size_t start = out->size; out->size - start <= max_bytes;) {
		stream->next_out = buf_reserve(out, CHUNK_BYTES);
		stream->avail_out = CHUNK_BYTES;

		int status = inflate(stream, Z_NO_FLUSH);
		out->size += CHUNK_BYTES - stream->avail_out;
		if (status != Z_OK && status != Z_STREAM_END)
			return -EBADMSG;
		if (status == Z_OK || out->size - start > max_bytes)
			continue;
		if (!is_gzip(stream->next_in, stream->avail_in))
			return 0;
		inflateReset(stream);
	}
	return -EFBIG;
}

static int expand_gzip(const void *data, size_t size, size_t max_bytes, struct buf *out)
{
	z_stream stream = { .next_in = data, .avail_in = (uInt)size };

	if (size > UINT_MAX)
		return -EFBIG;
	if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
		abort();
	int err = inflate_members(&stream, max_bytes, out);
	inflateEnd(&stream);
	return err;
}

int compress_expand(const void *data, size_t size, size_t max_bytes, struct buf *out)
{
	if (is_zstd(data, size))
		return expand_zstd(data, size, max_bytes, out);
	return is_gzip(data, size) ? expand_gzip(data, size, max_bytes, out) : -EBADMSG;
}
