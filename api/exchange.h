/* The life of one request inside libmicrohttpd, from its headers to its reply. */
#pragma once

#include "api/hub.h"

/* libmicrohttpd's two callbacks; their first argument is the hub. */
enum MHD_Result exchange_advance(void *context, struct MHD_Connection *connection, const char *path,
				 const char *method, const char *version, const char *data,
				 size_t *size, void **state);
void exchange_end(void *context, struct MHD_Connection *connection, void **state,
		  enum MHD_RequestTerminationCode reason);
/* For lane_options.answered. */
void exchange_resume(struct request *request);
