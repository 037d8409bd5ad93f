/* A reply on its way out, with the headers that every one has. */
#pragma once

#include <microhttpd.h>

#include "api/request.h"

/* Takes over the reply's file or bytes. */
enum MHD_Result response_send(struct MHD_Connection *connection, struct reply *reply);
