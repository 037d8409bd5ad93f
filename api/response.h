/* A reply on its way out, with the headers that every one has. */
#pragma once

#include <microhttpd.h>

#include "api/request.h"

bool response_may_be_gzipped(const struct request *request);
/* Compresses a large reply in memory, if the client takes that. Too slow for the network thread. */
void response_compress(struct request *request);
/* Takes over the reply's file or bytes. */
enum MHD_Result response_send(struct MHD_Connection *connection, struct reply *reply);
