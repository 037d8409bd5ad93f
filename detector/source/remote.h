/* A repository's URL, with its credentials set apart so that the rest can be stored and shown. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct remote {
	char *url;	       /* without credentials; the user of an ssh URL is none */
	char *user, *password; /* decoded; NULL if the URL had none */
};

/* Whether git would take location for a URL: scheme://... or user@host:path. */
bool remote_is_url(const char *location);
int remote_parse(const char *location, struct remote *out, struct error *error);
void remote_clear(struct remote *remote);
/* Overwrites the credentials wherever they occur in text. */
void remote_redact(const struct remote *remote, char *text);
