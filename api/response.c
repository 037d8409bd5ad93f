#include "api/response.h"

#include <string.h>
#include <sys/stat.h>

#include "api/question.h"
#include "base/compress.h"

#define RETRY_AFTER_SECONDS "10"
#define MIN_COMPRESSED_BYTES 4096
#define MAX_COMPRESSED_BYTES (256u << 20)

bool response_may_be_gzipped(const struct request *request)
{
	const char *codings = request_header(request, MHD_HTTP_HEADER_ACCEPT_ENCODING);
	const char *gzip = strcasestr(codings ?: "", "gzip");

	if (!gzip)
		return false;

	const char *weight = memchr(gzip, '=', strcspn(gzip, ","));
	return !weight || strtod(weight + 1, NULL) > 0;
}

void response_compress(struct request *request)
{
	struct reply *reply = &request->reply;
	struct buf packed = {};

	if (reply->bytes.size < MIN_COMPRESSED_BYTES || reply->bytes.size > MAX_COMPRESSED_BYTES ||
	    !response_may_be_gzipped(request))
		return;
	compress_gzip(reply->bytes.data, reply->bytes.size, &packed);
	buf_clear(&reply->bytes);
	reply->bytes = packed;
	reply->is_gzipped = true;
}

/* A browser answers Basic with a dialog of its own, which a script that asks for tokens avoids. */
static const char *challenge_for(struct MHD_Connection *connection)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "X-Requested-With") ?
		       "Bearer realm=\"stackshift\"" :
		       "Basic realm=\"stackshift\"";
}

static struct MHD_Response *new_response(struct reply *reply)
{
	struct MHD_Response *response;
	struct stat status;

	if (reply->fd < 0) {
		size_t size = reply->bytes.size;

		return MHD_create_response_from_buffer(size, buf_take_text(&reply->bytes),
						       MHD_RESPMEM_MUST_FREE);
	}
	if (fstat(reply->fd, &status))
		return NULL;
	response = MHD_create_response_from_fd64((uint64_t)status.st_size, reply->fd);
	if (response)
		reply->fd = -1;
	return response;
}

enum MHD_Result response_send(struct MHD_Connection *connection, struct reply *reply)
{
	bool is_passing = reply->status == MHD_HTTP_TOO_MANY_REQUESTS ||
			  reply->status == MHD_HTTP_SERVICE_UNAVAILABLE;
	bool is_unknown = reply->status == MHD_HTTP_UNAUTHORIZED;
	const char *const headers[][2] = {
		{ MHD_HTTP_HEADER_CONTENT_TYPE, reply->type },
		{ MHD_HTTP_HEADER_CACHE_CONTROL,
		  reply->is_immutable ? "max-age=31536000, immutable" : "no-store" },
		{ MHD_HTTP_HEADER_CONTENT_ENCODING, reply->is_gzipped ? "gzip" : NULL },
		{ MHD_HTTP_HEADER_VARY,
		  reply->is_immutable ? MHD_HTTP_HEADER_ACCEPT_ENCODING : NULL },
		{ "Content-Security-Policy", reply->policy ?: "default-src 'none'" },
		{ "X-Content-Type-Options", "nosniff" },
		{ "X-Frame-Options", "DENY" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ QUESTION_NOTE_HEADER, reply->note },
		{ QUESTION_MANIFEST_HEADER, reply->manifest },
		{ MHD_HTTP_HEADER_ALLOW, reply->allow },
		{ MHD_HTTP_HEADER_CONNECTION, reply->closes ? "close" : NULL },
		{ MHD_HTTP_HEADER_RETRY_AFTER, is_passing ? RETRY_AFTER_SECONDS : NULL },
		{ MHD_HTTP_HEADER_WWW_AUTHENTICATE, is_unknown ? challenge_for(connection) : NULL },
	};
	struct MHD_Response *response = new_response(reply);

	if (!response)
		return MHD_NO;
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		if (headers[i][1])
			MHD_add_response_header(response, headers[i][0], headers[i][1]);

	enum MHD_Result result = MHD_queue_response(connection, reply->status, response);
	MHD_destroy_response(response);
	return result;
}
