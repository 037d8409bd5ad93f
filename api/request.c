#include "api/request.h"

#include <microhttpd.h>
#include <string.h>

#include "base/file.h"

struct request request_new(void)
{
	return (struct request){ .body_fd = -1, .reply.fd = -1 };
}

static struct reply *new_reply(struct request *request, const char *type)
{
	buf_clear(&request->reply.bytes);
	fd_close(&request->reply.fd);
	free(request->reply.note);
	request->reply = (struct reply){ MHD_HTTP_OK, type, .fd = -1 };
	return &request->reply;
}

void request_clear(struct request *request)
{
	new_reply(request, NULL);
	parameters_clear(&request->parameters);
	buf_clear(&request->body);
	fd_close(&request->body_fd);
	*request = request_new();
}

static int append_json(const char *text, size_t size, void *bytes)
{
	buf_add(bytes, text, size);
	return 0;
}

void request_reply_json(struct request *request, json_t *value)
{
	struct reply *reply = new_reply(request, "application/json");

	json_dump_callback(value, append_json, &reply->bytes,
			   JSON_COMPACT | JSON_REAL_PRECISION(12) | JSON_ENCODE_ANY);
	buf_add_u8(&reply->bytes, '\n');
	json_decref(value);
}

void request_reply_bytes(struct request *request, const char *type, struct buf *bytes)
{
	new_reply(request, type)->bytes = *bytes;
	*bytes = (struct buf){};
}

void request_reply_file(struct request *request, const char *type, int fd)
{
	new_reply(request, type)->fd = fd;
}

void request_reply_error(struct request *request, unsigned status, const char *cause)
{
	request_reply_json(request, json_pack("{so}", "error", json_text(cause)));
	request->reply.status = status;
}

static unsigned status_of(int err)
{
	switch (err) {
	case -EINVAL:
	case -EBADMSG:
	case -ENOEXEC:
	case -EOVERFLOW:
		return MHD_HTTP_BAD_REQUEST;
	case -ENOENT:
		return MHD_HTTP_NOT_FOUND;
	case -EEXIST:
		return MHD_HTTP_CONFLICT;
	case -EFBIG:
		return MHD_HTTP_CONTENT_TOO_LARGE;
	case -EMEDIUMTYPE:
		return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
	case -EPROTONOSUPPORT:
		/* A newer agent keeps its windows until the collector is upgraded. */
		return MHD_HTTP_NOT_IMPLEMENTED;
	default:
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	}
}

void request_fail(struct request *request, int err, const struct error *error)
{
	request_reply_error(request, status_of(err), *error->text ? error->text : strerror(-err));
}
