#include "base/http_client.h"

#include <curl/curl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "schema/limits.h"
#include "schema/version.h"

#define TOKEN_MAX_BYTES 16384
#define REPLY_DEFAULT_MAX_BYTES (1 << 20)
#define CONNECT_TIMEOUT_S 10L
/* Long enough for a collector to index a large binary before it answers. */
#define STALL_TIMEOUT_S 120L

struct http_client {
	CURL *curl;
	struct http_credentials credentials;
};

struct transfer {
	CURL *curl;
	const struct http_request *request;
	struct http_reply *reply;
	struct curl_slist *headers;
	int err; /* why one of the callbacks gave up */
	char cause[CURL_ERROR_SIZE];
};

#define FIELD(name) offsetof(struct http_credentials, name)
const struct setting http_credential_settings[] = {
	{ "token-file", parse_text, FIELD(token_file), NULL, "holds the bearer token", "FILE",
	  .credential = "token" },
	{ "tls-ca", parse_text, FIELD(ca_file), NULL, "trust only these authorities (PEM)", "FILE",
	  .credential = "tls-ca" },
	{ "tls-cert", parse_text, FIELD(cert_file), NULL, "client certificate (PEM)", "FILE",
	  .credential = "tls-cert" },
	{ "tls-key", parse_text, FIELD(key_file), NULL, "its private key (PEM)", "FILE",
	  .credential = "tls-key" },
	{},
};

int parse_url(const char *text, void *field, struct error *error)
{
	CURLU *url = curl_url();
	bool valid = (!strncasecmp(text, "http://", 7) || !strncasecmp(text, "https://", 8)) &&
		     curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;

	curl_url_cleanup(url);
	if (!valid)
		return error_set(error, -EINVAL, "expected http://HOST:PORT or https://HOST:PORT");
	*(const char **)field = text;
	return 0;
}

int parse_link(const char *text, void *field, struct error *error)
{
	bool is_web = text_starts_with(text, "http://") || text_starts_with(text, "https://");
	const char *host = is_web ? strstr(text, "://") + 3 : "";

	if (!strcspn(host, "/"))
		return error_set(error, -EINVAL, "expected an address such as https://HOST/PATH");
	if (host[strcspn(host, "@/")] == '@')
		return error_set(error, -EINVAL,
				 "the address is shown to others; leave out the user");
	for (const char *c = text; *c; c++)
		if (*c <= ' ' || *c > '~' || strchr("<>|\"'`\\", *c))
			return error_set(
				error, -EINVAL,
				"write spaces, quotes, <, >, | and non-ASCII with %% escapes");
	if (strlen(text) > LIMIT_LINK_BYTES)
		return error_set(error, -EINVAL, "it is longer than %u bytes", LIMIT_LINK_BYTES);
	*(const char **)field = text;
	return 0;
}

char *http_url_join(const char *base, const char *path)
{
	size_t length = strlen(base);

	while (length && base[length - 1] == '/')
		length--;
	return xasprintf("%.*s%s", (int)length, base, path);
}

static int read_authorization(const char *path, char **header, struct error *error)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = file_read(path, TOKEN_MAX_BYTES, &bytes, error);

	if (err)
		return err;
	AUTO_FREE char *text = text_decode(bytes.data, bytes.size);
	const char *token = text_trim(text);
	if (!*token)
		return error_set(error, -EINVAL, "the token file %s is empty", path);
	for (const char *c = token; *c; c++)
		if (*c <= ' ' || *c > '~')
			return error_set(error, -EINVAL,
					 "the token file %s must hold one word of ASCII", path);
	*header = xasprintf("Authorization: Bearer %s", token);
	return 0;
}

/* Spaces may be part of a password, so only the line's end is cut. */
static int read_password(const char *path, char **out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = file_read(path, TOKEN_MAX_BYTES, &bytes, error);

	if (err)
		return err;
	AUTO_FREE char *text = text_decode(bytes.data, bytes.size);
	const char *line = text + strspn(text, "\n");
	size_t length = strcspn(line, "\n");
	if (!length || line[length + strspn(line + length, " \t\n")])
		return error_set(error, -EINVAL, "the password file %s must hold one line", path);
	*out = xstrndup(line, length);
	return 0;
}

static int check_credentials(const struct http_credentials *credentials, struct error *error)
{
	const char *paths[] = { credentials->ca_file, credentials->cert_file, credentials->key_file,
				credentials->password_file };
	AUTO_FREE char *header = NULL;

	if (credentials->key_file && !credentials->cert_file)
		return error_set(error, -EINVAL, "--tls-key needs --tls-cert");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (paths[i] && eaccess(paths[i], R_OK))
			return error_from_errno(error, "cannot read %s", paths[i]);
	return credentials->token_file ?
		       read_authorization(credentials->token_file, &header, error) :
		       0;
}

int http_client_new(const struct http_credentials *credentials, struct http_client **out,
		    struct error *error)
{
	AUTO(http_client) struct http_client *client = xcalloc(1, sizeof(*client));

	if (credentials)
		client->credentials = *credentials;
	int err = check_credentials(&client->credentials, error);
	if (err)
		return err;
	client->curl = curl_easy_init();
	if (!client->curl)
		return error_set(error, -EIO, "cannot start libcurl");
	*out = MOVE(client);
	return 0;
}

void http_client_free(struct http_client *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->curl);
	free(client);
}

void http_reply_clear(struct http_reply *reply)
{
	buf_clear(&reply->body);
	for (size_t i = 0; i < HTTP_REPLY_HEADERS; i++)
		free(reply->headers[i]);
	*reply = (struct http_reply){};
}

static size_t on_reply_bytes(char *data, size_t one, size_t size, void *context)
{
	struct transfer *transfer = context;
	size_t max_bytes = transfer->request->max_reply_bytes ?: REPLY_DEFAULT_MAX_BYTES;
	long status = 0;

	curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
	if (transfer->request->sink && status / 100 == 2) {
		if (fwrite(data, 1, size, transfer->request->sink) == size)
			return size;
		transfer->err = -errno;
		return 0;
	}
	if (size > max_bytes - transfer->reply->body.size) {
		transfer->err = -EFBIG;
		return 0;
	}
	buf_add(&transfer->reply->body, data, size);
	return size;
}

static size_t on_body_wanted(char *out, size_t one, size_t size, void *context)
{
	struct transfer *transfer = context;
	ssize_t got = transfer->request->read_body(transfer->request->context, out, size);

	if (got >= 0)
		return (size_t)got;
	transfer->err = (int)got;
	return CURL_READFUNC_ABORT;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		       curl_off_t sent)
{
	struct transfer *transfer = context;

	if (transfer->request->deadline_ns &&
	    clock_monotonic_ns() > *transfer->request->deadline_ns)
		transfer->err = -ETIMEDOUT;
	return transfer->err != 0;
}

static void set_connection(CURL *curl, const struct http_credentials *credentials)
{
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "stackshift/" STACKSHIFT_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(curl, CURLOPT_SSLCERT, credentials->cert_file);
	curl_easy_setopt(curl, CURLOPT_SSLKEY, credentials->key_file);
	if (credentials->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, credentials->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
		/* Or else a replaced file would be ignored for a day. */
		curl_easy_setopt(curl, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
	}
}

static void set_request(CURL *curl, struct transfer *transfer)
{
	const struct http_request *request = transfer->request;

	curl_easy_setopt(curl, CURLOPT_URL, request->url);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(curl, CURLOPT_NOBODY, (long)!strcmp(request->method, "HEAD"));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)request->timeout_s);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->cause);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply_bytes);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	if (request->is_patient) {
		curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 0L);
		curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	}
	if (request->read_body) {
		curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_body_wanted);
		curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
	} else if (request->body) {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
	}
}

static int add_headers(const struct http_client *client, struct transfer *transfer,
		       struct error *error)
{
	if (client->credentials.token_file) {
		AUTO_FREE char *header = NULL;
		int err = read_authorization(client->credentials.token_file, &header, error);

		if (err)
			return err;
		transfer->headers = curl_slist_append(transfer->headers, header);
	}
	if (transfer->request->content_type) {
		AUTO_FREE char *header = xasprintf("Content-Type: %s",
						   transfer->request->content_type);

		transfer->headers = curl_slist_append(transfer->headers, header);
	}
	return 0;
}

static int set_user(const struct http_client *client, struct error *error)
{
	const struct http_credentials *credentials = &client->credentials;
	AUTO_FREE char *password = NULL;
	int err = credentials->password_file ?
			  read_password(credentials->password_file, &password, error) :
			  0;

	if (!err && credentials->user) {
		curl_easy_setopt(client->curl, CURLOPT_USERNAME, credentials->user);
		curl_easy_setopt(client->curl, CURLOPT_PASSWORD, password ?: "");
	}
	return err;
}

static int explain(const struct transfer *transfer, CURLcode code, struct error *error)
{
	if (transfer->err == -EFBIG)
		return error_set(error, -EFBIG, "the reply is too large");
	if (transfer->err)
		return error_set(error, transfer->err, "%s", strerror(-transfer->err));
	return error_set(error, code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -ECONNABORTED, "%s",
			 *transfer->cause ? transfer->cause : curl_easy_strerror(code));
}

int http_client_send(struct http_client *client, const struct http_request *request,
		     struct http_reply *reply, struct error *error)
{
	struct transfer transfer = { client->curl, request, reply };
	curl_off_t retry_after_s = 0;
	struct curl_header *header;

	http_reply_clear(reply);
	int err = set_user(client, error) ?: add_headers(client, &transfer, error);
	if (err)
		return err;
	set_connection(client->curl, &client->credentials);
	set_request(client->curl, &transfer);

	CURLcode code = curl_easy_perform(client->curl);
	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &reply->status);
	curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &retry_after_s);
	reply->retry_after_s = MAX(retry_after_s, 0);
	for (size_t i = 0; i < HTTP_REPLY_HEADERS && request->reply_headers[i]; i++)
		if (!curl_easy_header(client->curl, request->reply_headers[i], 0, CURLH_HEADER, -1,
				      &header))
			reply->headers[i] = xstrdup(header->value);
	/* Forgets the options, which point into this frame, and keeps the connection. */
	curl_easy_reset(client->curl);
	curl_slist_free_all(transfer.headers);
	return code == CURLE_OK ? 0 : explain(&transfer, code, error);
}
