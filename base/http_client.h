/*
 * Requests over HTTP and HTTPS. Certificates are always verified and redirects never followed, so
 * a token reaches only the server it was meant for. One thread uses a client at a time.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/settings.h"

/* Paths; each may be NULL. They are read again as they are needed, so they can be rotated. */
struct http_credentials {
	const char *token_file; /* a bearer token */
	const char *ca_file;	/* instead of the system's authorities */
	const char *cert_file, *key_file;
	const char *user, *password_file; /* for basic authentication; the user is no path */
};

/* --token-file, --tls-ca, --tls-cert and --tls-key. */
extern const struct setting http_credential_settings[];
/* const char *: an http:// or https:// address. */
setting_parser parse_url;
/* const char *: such an address to be shown to others, so without credentials or markup. */
setting_parser parse_link;
/* path, which starts with a slash, after a URL that may end with one. The caller frees it. */
char *http_url_join(const char *base, const char *path);

/* Fills up to size bytes. Returns how many, 0 at the end, or a negative errno. */
typedef ssize_t http_body_reader(void *context, void *out, size_t size);

#define HTTP_REPLY_HEADERS 2

struct http_request {
	const char *method;
	const char *url;
	const char *content_type;
	const void *body;
	size_t body_size;
	http_body_reader *read_body; /* instead of body, when its size is not known in advance */
	void *context;
	size_t max_reply_bytes; /* 0 for 1 MiB */
	FILE *sink; /* takes the body of a 2xx reply, of any size, in the reply's place */
	const char *reply_headers[HTTP_REPLY_HEADERS]; /* the names of those to keep */
	bool is_patient;			       /* waits for as long as the server works */
	int timeout_s;				       /* 0 to go on for as long as bytes move */
	/* Another thread may lower this time, on the monotonic clock, to end the request. */
	const _Atomic int64_t *deadline_ns;
};

struct http_reply {
	long status;
	int64_t retry_after_s; /* 0 unless the server said */
	struct buf body;
	char *headers[HTTP_REPLY_HEADERS]; /* the values of reply_headers; NULL if absent */
};

void http_reply_clear(struct http_reply *reply);

struct http_client;

/* Fails if one of the files cannot be read. credentials may be NULL; its paths must stay valid. */
int http_client_new(const struct http_credentials *credentials, struct http_client **out,
		    struct error *error);
void http_client_free(struct http_client *client);
DEFINE_AUTO(http_client, struct http_client, http_client_free)

/* Returns 0 if the server answered, whatever the status. Errors never repeat the URL. */
int http_client_send(struct http_client *client, const struct http_request *request,
		     struct http_reply *reply, struct error *error);
