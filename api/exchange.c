/*
 * libmicrohttpd calls exchange_advance once for the headers, once for each piece of the body and
 * once at its end. The connection is then suspended while a lane has the request, and one more
 * call follows when it is resumed. A reply can be queued in any call but those for the pieces.
 */
#include "api/exchange.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "api/question.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "schema/limits.h"

#define RETRY_AFTER_SECONDS "10"
#define LOG_INTERVAL_NS NS_PER_S
/* Closing on a client that is still sending may cost it the reply, so small bodies are read out. */
#define MAX_DISCARDED_BYTES (1u << 20)

struct exchange {
	struct request request; /* first, so that a request leads back to its exchange */
	struct exchange_hub *hub;
	struct MHD_Connection *connection;
	char peer[ADDRESS_TEXT_SIZE];
	struct buf allowed;
	uint64_t received, discarded, held;
	bool is_upload, is_submitted;
};

static const char *header(const struct exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static uint64_t declared_bytes(const struct exchange *exchange)
{
	const char *length = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);

	return length ? strtoull(length, NULL, 10) : 0;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
				     const char *value)
{
	struct request *request = context;

	if (*name)
		parameters_add(&request->parameters, name, value ? value : "yes");
	return MHD_YES;
}

/* Whether a body may grow to `total` bytes, of which `more` are not held yet; if not, refuses it.
 */
static bool has_room(struct exchange *exchange, uint64_t total, uint64_t more)
{
	struct request *request = &exchange->request;
	const struct route *route = request->route;
	struct error error;

	if (total > route->max_body_bytes) {
		error_format(&error, "the body is larger than the limit of %" PRIu64 " bytes",
			     route->max_body_bytes);
		request_fail(request, -EFBIG, &error);
	} else if (route->body == BODY_IN_MEMORY &&
		   exchange->hub->held_bytes + more > LIMIT_WAITING_BYTES) {
		request_reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
				    "too much is waiting to be stored; try again");
	}
	return !request->reply.status;
}

static void open_upload(struct exchange *exchange)
{
	struct request *request = &exchange->request;
	struct error error = {};

	if (exchange->hub->uploads == LIMIT_UPLOADS) {
		request_reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
				    "too many binaries are being uploaded; try again");
	} else if (binaries_open_upload(exchange->hub->store, &request->body_fd, &error)) {
		request_fail(request, -EIO, &error);
	} else {
		exchange->is_upload = true;
		exchange->hub->uploads++;
	}
}

/* Refuses whatever the headers are enough to refuse. */
static void begin(struct exchange *exchange, const char *method, const char *path)
{
	struct request *request = &exchange->request;
	struct error error = {};

	if (access_check_request(exchange->hub->access, header(exchange, MHD_HTTP_HEADER_HOST),
				 header(exchange, MHD_HTTP_HEADER_ORIGIN), &error)) {
		request_reply_error(request, MHD_HTTP_FORBIDDEN, error.text);
		return;
	}
	route_find(request, method, path, &exchange->allowed);
	if (!request->route && exchange->allowed.size) {
		error_format(&error, "this path takes %s", buf_text(&exchange->allowed));
		request_reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, error.text);
	} else if (!request->route) {
		request_reply_error(request, MHD_HTTP_NOT_FOUND, "there is nothing at this path");
	} else if (has_room(exchange, declared_bytes(exchange), declared_bytes(exchange))) {
		MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND,
					  add_parameter, request);
		if (request->route->body == BODY_ON_DISK)
			open_upload(exchange);
	}
}

static void drop_body(struct exchange *exchange)
{
	buf_clear(&exchange->request.body);
	fd_close(&exchange->request.body_fd);
	exchange->hub->held_bytes -= exchange->held;
	exchange->hub->uploads -= exchange->is_upload;
	exchange->held = 0;
	exchange->is_upload = false;
}

static void receive(struct exchange *exchange, const char *data, size_t size)
{
	struct request *request = &exchange->request;
	struct error error;

	exchange->received += size;
	if (!has_room(exchange, exchange->received, size))
		return;
	if (request->route->body == BODY_IN_MEMORY) {
		buf_add(&request->body, data, size);
		exchange->held += size;
		exchange->hub->held_bytes += size;
	} else if (fd_write_all(request->body_fd, data, size)) {
		error_from_errno(&error, "cannot keep the upload");
		request_fail(request, -EIO, &error);
	}
}

/* Thousands of agents may meet the same trouble at once, so the lines are rationed. */
static void log_reply(struct exchange *exchange, const char *method, const char *path)
{
	struct exchange_hub *hub = exchange->hub;
	struct reply *reply = &exchange->request.reply;
	bool is_ordinary = reply->status < MHD_HTTP_BAD_REQUEST ||
			   (reply->status == MHD_HTTP_NOT_FOUND && strcmp(method, "POST") != 0);

	if (is_ordinary || clock_monotonic_ns() - hub->logged_ns < LOG_INTERVAL_NS) {
		hub->unlogged += !is_ordinary;
		log_debug("%s %.200s from %s: %u", method, path, exchange->peer, reply->status);
		return;
	}
	if (hub->unlogged)
		log_warn("%zu more requests were refused since the last such line", hub->unlogged);
	log_warn("%.20s %.200s from %s: %u %.*s", method, path, exchange->peer, reply->status,
		 (int)strcspn(buf_text(&reply->bytes), "\n"), buf_text(&reply->bytes));
	hub->logged_ns = clock_monotonic_ns();
	hub->unlogged = 0;
}

/* The response takes over the reply's file or bytes. */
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

static enum MHD_Result send_reply(struct exchange *exchange, const char *method, const char *path)
{
	struct reply *reply = &exchange->request.reply;

	drop_body(exchange);
	log_reply(exchange, method, path);

	struct MHD_Response *response = new_response(reply);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
	if (reply->note)
		MHD_add_response_header(response, QUESTION_NOTE_HEADER, reply->note);
	if (reply->status == MHD_HTTP_TOO_MANY_REQUESTS ||
	    reply->status == MHD_HTTP_SERVICE_UNAVAILABLE)
		MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, RETRY_AFTER_SECONDS);
	if (reply->status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW,
					buf_text(&exchange->allowed));

	enum MHD_Result result = MHD_queue_response(exchange->connection, reply->status, response);
	MHD_destroy_response(response);
	return result;
}

/* Once this returns true the request belongs to its lane, until exchange_resume. */
static bool submit(struct exchange *exchange)
{
	struct exchange_hub *hub = exchange->hub;
	struct request *request = &exchange->request;

	if (request->route->lane == LANE_NONE) {
		lane_handle(request, NULL);
		return false;
	}
	pthread_mutex_lock(&hub->lock);
	exchange->is_submitted = !hub->stopping;
	if (exchange->is_submitted) {
		hub->submitted++;
		MHD_suspend_connection(exchange->connection);
		lane_submit(hub->lanes[request->route->lane], request);
	} else {
		request_reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE,
				    "the collector is stopping");
	}
	pthread_mutex_unlock(&hub->lock);
	return exchange->is_submitted;
}

void exchange_resume(struct request *request)
{
	MHD_resume_connection(((struct exchange *)request)->connection);
}

static struct exchange *exchange_new(struct exchange_hub *hub, struct MHD_Connection *connection)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
	struct exchange *exchange = xmalloc(sizeof(*exchange));
	union address peer = {};

	*exchange = (struct exchange){ request_new(), hub, connection };
	memcpy(&peer, info->client_addr,
	       info->client_addr->sa_family == AF_INET6 ? sizeof(peer.v6) : sizeof(peer.v4));
	exchange->request.peer = address_format(&peer, exchange->peer);
	return exchange;
}

enum MHD_Result exchange_advance(void *context, struct MHD_Connection *connection, const char *path,
				 const char *method, const char *version, const char *data,
				 size_t *size, void **state)
{
	struct exchange *exchange = *state;

	if (!exchange) {
		exchange = *state = exchange_new(context, connection);
		begin(exchange, method, path);
		if (exchange->request.reply.status &&
		    (declared_bytes(exchange) > MAX_DISCARDED_BYTES ||
		     header(exchange, MHD_HTTP_HEADER_EXPECT)))
			return send_reply(exchange, method, path);
		return MHD_YES;
	}
	if (*size) {
		if (exchange->request.reply.status)
			exchange->discarded += *size;
		else
			receive(exchange, data, *size);
		if (exchange->request.reply.status)
			drop_body(exchange);
		*size = 0;
		if (exchange->discarded <= MAX_DISCARDED_BYTES)
			return MHD_YES;
		log_reply(exchange, method, path);
		return MHD_NO;
	}
	if (!exchange->request.reply.status && submit(exchange))
		return MHD_YES;
	return send_reply(exchange, method, path);
}

void exchange_end(void *context, struct MHD_Connection *connection, void **state,
		  enum MHD_RequestTerminationCode reason)
{
	struct exchange *exchange = MOVE(*state);
	struct exchange_hub *hub = context;

	if (!exchange)
		return;
	pthread_mutex_lock(&hub->lock);
	hub->submitted -= exchange->is_submitted;
	if (!hub->submitted)
		pthread_cond_signal(&hub->drained);
	pthread_mutex_unlock(&hub->lock);

	drop_body(exchange);
	request_clear(&exchange->request);
	buf_clear(&exchange->allowed);
	free(exchange);
}
