#include "api/connection.h"

#include <string.h>

#include "api/keyring.h"

#define EXCESS_TIMEOUT_S 5u

struct connection {
	struct tls *tls;
	bool is_excess;
};

/* NULL without TLS. */
static gnutls_session_t session_of(struct MHD_Connection *connection)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);

	return info ? info->tls_session : NULL;
}

static struct connection *connection_open(struct hub *hub, struct MHD_Connection *handle)
{
	struct metrics *metrics = hub->shared->metrics;
	struct connection *connection = xmalloc(sizeof(*connection));

	*connection = (struct connection){ keyring_tls(hub->shared->keyring),
					   metrics->connections >= hub->max_connections };
	if (connection->tls)
		tls_attach(connection->tls, session_of(handle));
	if (connection->is_excess)
		MHD_set_connection_option(handle, MHD_CONNECTION_OPTION_TIMEOUT, EXCESS_TIMEOUT_S);
	else
		metrics->connections++;
	return connection;
}

void connection_notify(void *context, struct MHD_Connection *handle, void **state,
		       enum MHD_ConnectionNotificationCode event)
{
	struct connection *connection = *state;
	struct hub *hub = context;

	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		*state = connection_open(hub, handle);
		return;
	}
	hub->shared->metrics->connections -= !connection->is_excess;
	if (connection->tls) {
		gnutls_credentials_clear(session_of(handle));
		tls_release(connection->tls);
	}
	free(connection);
}

bool connection_is_excess(struct MHD_Connection *handle)
{
	const struct connection *connection =
		MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

	return connection->is_excess;
}

void connection_check_provenance(const struct hub *hub, struct request *request)
{
	struct provenance from = { request_header(request, MHD_HTTP_HEADER_HOST),
				   request_header(request, MHD_HTTP_HEADER_ORIGIN),
				   request_header(request, "Sec-Fetch-Site"),
				   request_header(request, "Sec-Fetch-Dest") };
	struct error error;

	if (access_check_provenance(hub->access, &from, &error))
		request_reply_error(request, MHD_HTTP_FORBIDDEN, error.text);
}

/* A bearer token, or the password of Basic authentication, which is all that some clients have. */
static char *offered_token(const struct request *request)
{
	static const char bearer[] = "Bearer ";
	const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
	char *password = NULL;

	if (!header)
		return NULL;
	if (!strncasecmp(header, bearer, strlen(bearer)))
		return xstrdup(header + strlen(bearer) + strspn(header + strlen(bearer), " "));
	MHD_free(MHD_basic_auth_get_username_password(request->connection, &password));

	char *token = xstrdup(password ?: "");
	MHD_free(password);
	return token;
}

void connection_check_role(const struct hub *hub, struct request *request)
{
	AUTO_FREE char *token = offered_token(request);
	struct error error;
	int err = keyring_check(hub->shared->keyring, request->route->role, token,
				session_of(request->connection), &error);

	if (err)
		request_reply_error(request,
				    err == -EACCES ? MHD_HTTP_UNAUTHORIZED : MHD_HTTP_FORBIDDEN,
				    error.text);
}
