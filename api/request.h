/* One HTTP request as a route's handler sees it, and the reply that the handler leaves in it. */
#pragma once

#include "api/parameters.h"
#include "base/buf.h"
#include "base/json.h"

struct reply {
	unsigned status; /* 0 until there is a reply */
	const char *type;
	struct buf bytes;
	int fd;		       /* sent in the place of bytes, unless it is negative */
	char *note, *manifest; /* for the headers of api/question.h; printable ASCII */
	char *allow;	       /* the path's methods, if it was asked with another */
	bool closes;	       /* the connection */
	const char *policy;    /* a Content-Security-Policy; NULL allows nothing */
	bool is_gzipped, is_immutable;
};

struct request {
	const struct route *route;
	const struct question *question; /* if the route serves questions */
	struct MHD_Connection *connection;
	const char *peer; /* the client's address and port */
	const char *rest; /* of the path, after the route's final '/' */
	struct parameters parameters;
	struct buf body; /* for BODY_IN_MEMORY */
	int body_fd;	 /* for BODY_ON_DISK */
	struct reply reply;

	struct request *next; /* in its lane */
};

struct request request_new(void);
void request_clear(struct request *request);

/* NULL if the request lacks it. */
const char *request_header(const struct request *request, const char *name);
/* Appends one field of a multipart/form-data body. -EBADMSG if it is not there. */
int request_form_field(const struct request *request, const char *name, struct buf *out,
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
 * -EOVERFLOW, -ENOENT, -EEXIST, -EFBIG and -EMEDIUMTYPE, and otherwise one that asks it to try
 * again.
 */
void request_fail(struct request *request, int err, const struct error *error);
