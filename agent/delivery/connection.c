#include "agent/delivery/connection.h"

#include <unistd.h>
#include <zstd.h>

#include "base/json.h"
#include "base/log.h"
#include "schema/wire.h"

#define CONTENT_TYPE "application/zstd"
#define REPLY_MAX_BYTES 65536
/* A file is sent once for a whole fleet, so the host's CPU time matters more than its size. */
#define BINARY_ZSTD_LEVEL (-5)
#define READ_BYTES 65536

/* A file, compressed as it is sent. */
struct upload {
	int fd;
	off_t offset;
	ZSTD_CCtx *zstd;
	ZSTD_inBuffer in;
	bool is_read, is_finished;
	uint8_t bytes[READ_BYTES];
};

/* A proxy says 404 or 405 while the collector behind it is away, and a wrong URL can be mended. */
static enum outcome outcome_of(long status)
{
	static const long passing[] = { 401, 403, 404, 405, 407, 408, 429 };

	if (status / 100 == 2)
		return OUTCOME_DONE;
	for (size_t i = 0; i < ARRAY_SIZE(passing); i++)
		if (status == passing[i])
			return OUTCOME_LATER;
	return status / 100 == 4 ? OUTCOME_REFUSED : status == 500 ? OUTCOME_FAULT : OUTCOME_LATER;
}

static void explain(struct http_reply *reply, struct error *error)
{
	AUTO(json) json_t *body = json_loads(buf_text(&reply->body), 0, NULL);
	const char *cause = json_get_text(body, "error"), *advice = "";

	if (reply->status == 401 || reply->status == 403)
		advice = "; check --token-file";
	else if (reply->status / 100 == 3 || reply->status == 404 || reply->status == 405)
		advice = "; check --collector";
	error_format(error, "HTTP %ld%s%.300s%s", reply->status, cause ? ": " : "", cause ?: "",
		     advice);
}

/* Sets *status, to 0 if there was no answer. */
static enum outcome exchange(struct connection *connection, const char *path, const char *build_id,
			     struct http_request request, long *status)
{
	AUTO_FREE char *route = xasprintf("%s%s", path, build_id);
	AUTO_FREE char *url = http_url_join(connection->url, route);
	AUTO_CLEAR(http_reply) struct http_reply reply = {};

	request.url = url;
	request.deadline_ns = connection->deadline_ns;
	request.max_reply_bytes = REPLY_MAX_BYTES;

	int err = http_client_send(connection->client, &request, &reply, &connection->error);
	connection->retry_after_s = reply.retry_after_s;
	*status = err ? 0 : reply.status;
	if (!err)
		explain(&reply, &connection->error);
	return outcome_of(*status);
}

enum outcome connection_send_window(struct connection *connection, const struct buf *window)
{
	long status;

	return exchange(connection, WIRE_PATH_WINDOWS, "",
			(struct http_request){ .method = "POST",
					       .content_type = CONTENT_TYPE,
					       .body = window->data,
					       .body_size = window->size },
			&status);
}

static ssize_t read_compressed(void *context, void *out, size_t size)
{
	struct upload *upload = context;
	ZSTD_outBuffer to = { out, size };

	while (!to.pos && !upload->is_finished) {
		if (upload->in.pos == upload->in.size && !upload->is_read) {
			ssize_t got = pread(upload->fd, upload->bytes, READ_BYTES, upload->offset);

			if (got < 0)
				return -errno;
			upload->offset += got;
			upload->in = (ZSTD_inBuffer){ upload->bytes, got };
			upload->is_read = !got;
		}
		size_t pending = ZSTD_compressStream2(upload->zstd, &to, &upload->in,
						      upload->is_read ? ZSTD_e_end :
									ZSTD_e_continue);
		if (ZSTD_isError(pending))
			return -EIO;
		upload->is_finished = upload->is_read && !pending;
	}
	return (ssize_t)to.pos;
}

static enum outcome put_file(struct connection *connection, const struct binary *binary, int fd)
{
	struct upload upload = { .fd = fd, .zstd = ZSTD_createCCtx() };
	long status;

	if (!upload.zstd)
		abort();
	ZSTD_CCtx_setParameter(upload.zstd, ZSTD_c_compressionLevel, BINARY_ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(upload.zstd, ZSTD_c_checksumFlag, 1);
	enum outcome outcome = exchange(connection, WIRE_PATH_BINARIES, binary->build_id,
					(struct http_request){ .method = "PUT",
							       .content_type = CONTENT_TYPE,
							       .read_body = read_compressed,
							       .context = &upload },
					&status);
	ZSTD_freeCCtx(upload.zstd);
	if (outcome == OUTCOME_DONE) {
		log_debug("uploaded %s%s", fd == binary->fd ? "" : "the debug file of ",
			  binary->path);
		metrics_add(connection->metrics, METRIC_BINARIES_SENT, 1);
	}
	/* The collector has just answered a HEAD, so the trouble may be this file's size. */
	return status ? outcome : OUTCOME_FAULT;
}

enum outcome connection_send_binary(struct connection *connection, struct binary *binary)
{
	long status;
	enum outcome outcome = exchange(connection, WIRE_PATH_BINARIES, binary->build_id,
					(struct http_request){ .method = "HEAD" }, &status);

	if (status == 404) {
		outcome = put_file(connection, binary, binary->fd);
		binary->is_sent = outcome == OUTCOME_DONE;
	}
	/* Once it has the binary, the collector asks no host for the debug file. */
	if (outcome == OUTCOME_DONE && binary->is_sent && binary->debug_fd >= 0)
		outcome = put_file(connection, binary, binary->debug_fd);
	return outcome;
}
