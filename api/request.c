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
	request->reply = (struct reply){ MHD_HTTP_OK, type, .fd = -1 };
	return &request->reply;
}

void request_clear(struct request *request)
{
	new_reply(request, NULL);
	LIST_EACH(allocation, &request->allocations)
		free(*allocation);
	free(request->allocations.items);
	free(request->parameters.items);
	buf_clear(&request->body);
	fd_close(&request->body_fd);
	*request = request_new();
}

static bool has_parameter(const struct request *request, const char *name)
{
	LIST_EACH(parameter, &request->parameters)
		if (!strcmp(parameter->name, name))
			return true;
	return false;
}

int request_parse_query(struct request *request, const struct setting_group *groups,
			struct error *error)
{
	int err = 0;

	for (const struct setting_group *group = groups; group->table; group++)
		settings_defaults(group->table, group->values);
	LIST_EACH(parameter, &request->parameters)
		if (!err)
			err = settings_set(groups, parameter->name, parameter->value, error);

	for (const struct setting_group *group = groups; group->table; group++) {
		for (const struct setting *setting = group->table; setting->name; setting++) {
			void *field = (char *)group->values + setting->offset;

			if (setting->parse == parse_list)
				*LIST_ADD(&request->allocations) =
					((struct string_list *)field)->items;
			if (!err && setting->required && !has_parameter(request, setting->name))
				err = error_set(error, -EINVAL, "the parameter %s is required: %s",
						setting->name, setting->help);
		}
	}
	return err;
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
		return MHD_HTTP_BAD_REQUEST;
	case -ENOENT:
		return MHD_HTTP_NOT_FOUND;
	case -EFBIG:
		return MHD_HTTP_CONTENT_TOO_LARGE;
	case -EMEDIUMTYPE:
		return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
	case -EPROTONOSUPPORT: /* A newer agent keeps its windows until the collector is upgraded.
				*/
		return MHD_HTTP_NOT_IMPLEMENTED;
	default:
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	}
}

void request_fail(struct request *request, int err, const struct error *error)
{
	request_reply_error(request, status_of(err), *error->text ? error->text : strerror(-err));
}
