/* The other end of the collector's HTTP API. */
#pragma once

#include "api/question.h"
#include "base/http_client.h"
#include "profile/symbols/build_id.h"

#define CLIENT_ZSTD_LEVEL 3

struct client;

/* The arguments' strings must outlive the client. */
int client_new(const char *url, const struct http_credentials *credentials, struct client **out,
	       struct error *error);
void client_free(struct client *client);
DEFINE_AUTO(client, struct client, client_free)

/*
 * Sends `request`, whose url is only a path, and sends it again while the collector says that it is
 * overloaded. A refusal returns the errno that the collector had, as far as its status tells, with
 * the collector's words. The body goes to answer->stream if there is one, or else to answer->json.
 */
int client_send(struct client *client, struct http_request request,
		const struct parameters *parameters, struct answer *answer, struct error *error);
/* As question_answer. */
int client_ask(struct client *client, const struct question *question,
	       const struct parameters *parameters, struct answer *answer, struct error *error);
/* Uploads a binary or debug file, even one that the collector has, and gives its build id. */
int client_put_binary(struct client *client, const char *path, char build_id[BUILD_ID_TEXT_SIZE],
		      struct error *error);
