/* One HTTP request as a route's handler sees it, and the reply that the handler leaves in it. */
#pragma once

#include "base/buf.h"
#include "base/json.h"
#include "base/settings.h"

struct parameter {
	const char *name, *value;
};

struct reply {
	unsigned status; /* 0 until there is a reply */
	const char *type;
	struct buf bytes;
	int fd; /* sent in the place of bytes, unless it is negative */
};

struct request {
	const struct route *route;
	const char *peer; /* the client's address */
	const char *rest; /* of the path, after the route's final '/' */
	LIST(struct parameter) parameters;
	struct buf body; /* for BODY_IN_MEMORY */
	int body_fd;	 /* for BODY_ON_DISK */
	struct reply reply;

	struct request *next; /* in its lane */
	LIST(void *) allocations;
};

struct request request_new(void);
void request_clear(struct request *request);

/* Fills groups from their defaults and the query string. -EINVAL names the wrong parameter. */
int request_parse_query(struct request *request, const struct setting_group *groups,
			struct error *error);

/* Each replaces any earlier reply, and takes over the value, the bytes or the descriptor. */
void request_reply_json(struct request *request, json_t *value);
void request_reply_bytes(struct request *request, const char *type, struct buf *bytes);
/* The whole of a regular file, which may be unlinked; it is streamed as the client reads. */
void request_reply_file(struct request *request, const char *type, int fd);
/* {"error": cause} */
void request_reply_error(struct request *request, unsigned status, const char *cause);
/*
 * The same, with the status that goes with err: the client's fault for -EINVAL, -EBADMSG, -ENOEXEC,
 * -ENOENT, -EFBIG and -EMEDIUMTYPE, and otherwise one that asks it to try again.
 */
void request_fail(struct request *request, int err, const struct error *error);
