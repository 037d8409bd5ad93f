/* What lasts from one request to the next on a connection, and who is at its other end. */
#pragma once

#include "api/hub.h"
#include "api/routes.h"

/* Beyond the limit, this many connections are taken on just to be told about it. */
#define CONNECTIONS_TO_REFUSE 64u

/* libmicrohttpd's callback; its first argument is the hub. */
void connection_notify(void *context, struct MHD_Connection *handle, void **state,
		       enum MHD_ConnectionNotificationCode event);
/* Whether it came when the limit on connections was reached, and should be closed. */
bool connection_is_excess(struct MHD_Connection *handle);
/* Each leaves a refusal in the request, or nothing. The second needs the request's route. */
void connection_check_provenance(const struct hub *hub, struct request *request);
void connection_check_role(const struct hub *hub, struct request *request);
