#include "api/client.h"

#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <string.h>
#include <unistd.h>

#include "base/compress.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "schema/limits.h"
#include "schema/wire.h"

#define MAX_JSON_BYTES (1u << 30)
#define MAX_ATTEMPTS 12
#define MAX_PAUSE_S 60
#define PIECE_BYTES (8u << 20)

struct client {
	char *url; /* without a final slash */
	struct http_client *http;
};

int client_new(const char *url, const struct http_credentials *credentials, struct client **out,
	       struct error *error)
{
	AUTO(client) struct client *client = xcalloc(1, sizeof(*client));
	int err = http_client_new(credentials, &client->http, error);

	if (err)
		return err;
	client->url = xstrndup(url, strlen(url) - text_ends_with(url, "/"));
	*out = MOVE(client);
	return 0;
}

void client_free(struct client *client)
{
	http_client_free(client->http);
	free(client->url);
	free(client);
}

static int errno_of(long status)
{
	switch (status) {
	case MHD_HTTP_BAD_REQUEST:
		return -EINVAL;
	case MHD_HTTP_NOT_FOUND:
		return -ENOENT;
	case MHD_HTTP_CONFLICT:
		return -EEXIST;
	case MHD_HTTP_CONTENT_TOO_LARGE:
		return -EFBIG;
	case MHD_HTTP_UNSUPPORTED_MEDIA_TYPE:
		return -EMEDIUMTYPE;
	default:
		return -EIO;
	}
}

static json_t *parse_json(const char *text)
{
	return text ? json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
}

static int explain_refusal(struct http_reply *reply, struct error *error)
{
	AUTO(json) json_t *body = parse_json(buf_text(&reply->body));
	const char *cause = json_get_text(body, "error");
	int err = errno_of(reply->status);

	if (!cause)
		return error_set(error, -EPROTO,
				 "the server answered %ld %s, and not as a collector does; check "
				 "--collector",
				 reply->status, MHD_get_reason_phrase_for((unsigned)reply->status));
	if (reply->status == MHD_HTTP_UNAUTHORIZED)
		return error_set(error, err, "the collector says: %s; see --token-file", cause);
	return error_set(error, err, "%s%s", err == -EIO ? "the collector says: " : "", cause);
}

static int send_patiently(struct client *client, const struct http_request *request,
			  struct http_reply *reply, struct error *error)
{
	for (int attempt = 1;; attempt++) {
		int err = http_client_send(client->http, request, reply, error);

		if (err)
			return error_wrap(error, err == -ECONNABORTED ? err : -EIO,
					  "the request to the collector failed");
		if (reply->status != MHD_HTTP_TOO_MANY_REQUESTS || attempt == MAX_ATTEMPTS)
			return reply->status == MHD_HTTP_OK ? 0 : explain_refusal(reply, error);

		unsigned pause_s = (unsigned)MIN(MAX(reply->retry_after_s, 1), MAX_PAUSE_S);
		log_info("the collector is busy; trying again in %u s", pause_s);
		sleep(pause_s);
	}
}

int client_send(struct client *client, struct http_request request,
		const struct parameters *parameters, struct answer *answer, struct error *error)
{
	AUTO_CLEAR(http_reply) struct http_reply reply = {};
	AUTO_CLEAR(buf) struct buf url = {};

	buf_printf(&url, "%s%s", client->url, request.url);
	if (parameters)
		parameters_format(parameters, &url);
	request.url = buf_text(&url);
	request.max_reply_bytes = MAX_JSON_BYTES;
	request.sink = answer->stream;
	request.reply_headers[0] = QUESTION_NOTE_HEADER;
	request.reply_headers[1] = QUESTION_MANIFEST_HEADER;
	request.is_patient = true;

	int err = send_patiently(client, &request, &reply, error);
	if (err)
		return err;

	AUTO(json) json_t *note = parse_json(reply.headers[0]);
	if (json_is_string(note))
		answer_note(answer, "%s", json_string_value(note));
	answer->json = parse_json(answer->stream ? reply.headers[1] : buf_text(&reply.body));
	if (answer->json || answer->stream)
		return 0;
	return error_set(error, -EPROTO, "the server's answer is not JSON; check --collector");
}

int client_ask(struct client *client, const struct question *question,
	       const struct parameters *parameters, struct answer *answer, struct error *error)
{
	AUTO_FREE char *path = xasprintf(QUESTION_PATH "%s", question->name);
	struct http_request request = { question->writes ? "POST" : "GET", path,
					.body = question->writes ? "" : NULL };

	return client_send(client, request, parameters, answer, error);
}

/* As a run of zstd frames, so that only the compressed form is ever in memory whole. */
static int compress_file(int fd, struct buf *out, struct error *error)
{
	AUTO_FREE void *piece = xmalloc(PIECE_BYTES);

	for (uint64_t total = 0; total <= LIMIT_BINARY_BYTES;) {
		ssize_t got = read(fd, piece, PIECE_BYTES);

		if (got <= 0)
			return got ? error_from_errno(error, "cannot read it") : 0;
		compress_zstd(piece, (size_t)got, CLIENT_ZSTD_LEVEL, out);
		total += (size_t)got;
	}
	return error_set(error, -EFBIG, "it is larger than the limit of %" PRIu64 " bytes",
			 LIMIT_BINARY_BYTES);
}

int client_put_binary(struct client *client, const char *path, char build_id[BUILD_ID_TEXT_SIZE],
		      struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_CLEAR(answer) struct answer answer = {};
	AUTO_CLEAR(buf) struct buf body = {};

	if (fd < 0)
		return error_from_errno(error, "cannot read %s", path);

	int err = build_id_read(fd, build_id, error);
	if (!err)
		err = compress_file(fd, &body, error);
	if (err)
		return error_wrap(error, err, "%s", path);

	AUTO_FREE char *url = xasprintf(WIRE_PATH_BINARIES "%s", build_id);
	struct http_request request = { "PUT", url, "application/zstd", body.data, body.size };
	err = client_send(client, request, NULL, &answer, error);
	return err ? error_wrap(error, err, "%s", path) : 0;
}
