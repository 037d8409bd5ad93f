#include "api/request.h"

#include <microhttpd.h>
#include <string.h>

#include "base/file.h"

#define FORM_BUFFER_BYTES 65536

struct request request_new(void)
{
	return (struct request){ .body_fd = -1, .reply.fd = -1 };
}

static struct reply *new_reply(struct request *request, const char *type)
{
	buf_clear(&request->reply.bytes);
	fd_close(&request->reply.fd);
	free(request->reply.note);
	free(request->reply.manifest);
	free(request->reply.allow);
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

const char *request_header(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

struct form_field {
	const char *name;
	struct buf *out;
	bool found;
};

static enum MHD_Result add_to_field(void *context, enum MHD_ValueKind kind, const char *name,
				    const char *file_name, const char *type, const char *encoding,
				    const char *data, uint64_t offset, size_t size)
{
	struct form_field *field = context;

	if (name && !strcmp(name, field->name)) {
		field->found = true;
		buf_add(field->out, data, size);
	}
	return MHD_YES;
}

int request_form_field(const struct request *request, const char *name, struct buf *out,
		       struct error *error)
{
	struct form_field field = { name, out };
	struct MHD_PostProcessor *form = MHD_create_post_processor(
		request->connection, FORM_BUFFER_BYTES, add_to_field, &field);
	bool is_read = form &&
		       MHD_post_process(form, (const char *)request->body.data, request->body.size);

	if (!MHD_destroy_post_processor(form) || !is_read)
		return error_set(error, -EBADMSG, "the multipart form is malformed or cut short");
	return field.found ? 0 : error_set(error, -EBADMSG, "the form has no field '%s'", name);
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
