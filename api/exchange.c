/*
 * libmicrohttpd calls exchange_advance once for the headers, once for each piece of the body and
 * once at its end. The connection is then suspended while a lane has the request, and one more
 * call follows when it is resumed. A reply can be queued in any call but those for the pieces.
 */
#include "api/exchange.h"

#include <inttypes.h>
#include <string.h>
#include <sys/eventfd.h>

#include "api/connection.h"
#include "api/response.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "schema/limits.h"
#include "schema/version.h"

#define LOG_INTERVAL_NS NS_PER_S
/* Closing on a client that is still sending may cost it the reply, so small bodies are read out. */
#define MAX_DISCARDED_BYTES (1u << 20)

struct exchange {
	struct request request;
	struct hub *hub;
	char peer[ADDRESS_TEXT_SIZE];
	uint64_t received, discarded, held;
	bool is_upload, is_submitted;
};

static uint64_t declared_bytes(const struct exchange *exchange)
{
	const char *length = request_header(&exchange->request, MHD_HTTP_HEADER_CONTENT_LENGTH);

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

static void refuse_for_now(struct request *request, unsigned limit, const char *what)
{
	AUTO_FREE char *cause = xasprintf("the limit of %u %s is reached; try again", limit, what);

	request_reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS, cause);
}

/* Whether a body may grow to `total` bytes, `more` of them not held yet; if not, refuses it. */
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
		   exchange->hub->shared->metrics->waiting_bytes + more > LIMIT_WAITING_BYTES) {
		refuse_for_now(request, LIMIT_WAITING_BYTES, "bytes waiting to be stored");
	}
	return !request->reply.status;
}

static void open_upload(struct exchange *exchange)
{
	struct request *request = &exchange->request;
	struct error error = {};

	if (exchange->hub->uploads == LIMIT_UPLOADS) {
		refuse_for_now(request, LIMIT_UPLOADS, "binaries being uploaded");
	} else if (binaries_open_upload(exchange->hub->store, &request->body_fd, &error)) {
		request_fail(request, -EIO, &error);
	} else {
		exchange->is_upload = true;
		exchange->hub->uploads++;
	}
}

static void find_route(struct request *request, const char *method, const char *path)
{
	AUTO_CLEAR(buf) struct buf allowed = {};

	route_find(request, method, path, &allowed);
	if (!request->route && allowed.size) {
		AUTO_FREE char *cause = xasprintf("this path takes %s", buf_text(&allowed));

		request_reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, cause);
		request->reply.allow = buf_take_text(&allowed);
	} else if (!request->route) {
		request_reply_error(request, MHD_HTTP_NOT_FOUND,
				    "there is nothing at this path in version " STACKSHIFT_VERSION);
	}
}

/* Refuses whatever the headers are enough to refuse. */
static void begin(struct exchange *exchange, const char *method, const char *path)
{
	struct request *request = &exchange->request;

	connection_check_provenance(exchange->hub, request);
	if (!request->reply.status)
		find_route(request, method, path);
	if (connection_is_excess(request->connection)) {
		refuse_for_now(request, exchange->hub->max_connections, "connections");
		request->reply.closes = true;
	}
	if (!request->reply.status)
		connection_check_role(exchange->hub, request);
	if (request->reply.status ||
	    !has_room(exchange, declared_bytes(exchange), declared_bytes(exchange)))
		return;
	MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
				  request);
	if (request->route->body == BODY_ON_DISK)
		open_upload(exchange);
}

static void drop_body(struct exchange *exchange)
{
	buf_clear(&exchange->request.body);
	fd_close(&exchange->request.body_fd);
	exchange->hub->shared->metrics->waiting_bytes -= exchange->held;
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
		exchange->hub->shared->metrics->waiting_bytes += size;
	} else if (fd_write_all(request->body_fd, data, size)) {
		error_from_errno(&error, "cannot keep the upload");
		request_fail(request, -EIO, &error);
	}
}

/* Thousands of agents may meet the same trouble at once, so the lines are rationed. */
static void record_reply(struct exchange *exchange, const char *method, const char *path)
{
	struct hub *hub = exchange->hub;
	struct reply *reply = &exchange->request.reply;
	bool is_ordinary = reply->status < MHD_HTTP_BAD_REQUEST ||
			   (reply->status == MHD_HTTP_NOT_FOUND && strcmp(method, "POST") != 0);
	const struct route *route = exchange->request.route;

	hub->shared->metrics->replies[route ? route->role : ROLE_ANYONE][reply->status]++;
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

static enum MHD_Result send_reply(struct exchange *exchange, const char *method, const char *path)
{
	drop_body(exchange);
	record_reply(exchange, method, path);
	return response_send(exchange->request.connection, &exchange->request.reply);
}

/* Once this returns true the request belongs to its lane, until exchange_resume. */
static bool submit(struct exchange *exchange)
{
	struct hub *hub = exchange->hub;
	struct request *request = &exchange->request;

	if (request->route->lane == LANE_NONE) {
		lane_handle(request, NULL);
		return false;
	}

	struct lane *lane = hub->lanes[request->route->lane];
	pthread_mutex_lock(&hub->lock);
	if (hub->stopping) {
		request_reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE,
				    "the collector is stopping");
	} else if (request->route->body == BODY_NONE &&
		   lane_waiting(lane) >= LIMIT_WAITING_QUERIES) {
		/* Requests with bodies are bounded by their bytes. */
		refuse_for_now(request, LIMIT_WAITING_QUERIES, "waiting queries");
	} else {
		exchange->is_submitted = true;
		hub->submitted++;
		MHD_suspend_connection(request->connection);
		lane_submit(lane, request);
	}
	pthread_mutex_unlock(&hub->lock);
	return exchange->is_submitted;
}

void exchange_resume(struct request *request)
{
	int wake_fd = ((struct exchange *)request)->hub->wake_fd;

	MHD_resume_connection(request->connection);
	eventfd_write(wake_fd, 1);
}

static struct exchange *exchange_new(struct hub *hub, struct MHD_Connection *connection)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
	struct exchange *exchange = xmalloc(sizeof(*exchange));
	union address peer = {};

	*exchange = (struct exchange){ request_new(), hub };
	exchange->request.connection = connection;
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
		     request_header(&exchange->request, MHD_HTTP_HEADER_EXPECT)))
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
		record_reply(exchange, method, path);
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
	struct hub *hub = context;

	if (!exchange)
		return;
	pthread_mutex_lock(&hub->lock);
	hub->submitted -= exchange->is_submitted;
	if (!hub->submitted)
		pthread_cond_signal(&hub->drained);
	pthread_mutex_unlock(&hub->lock);

	drop_body(exchange);
	request_clear(&exchange->request);
	free(exchange);
}
