#include "detector/alert/receiver.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "detector/alert/formats.h"

#define PAGERDUTY_URL "https://events.pagerduty.com/v2/enqueue"
#define PAGERDUTY_KEY_LENGTH 32
#define ALERTMANAGER_PATH "/api/v2/alerts"
#define SECRET_MAX_BYTES 16384
#define REASON_MAX_LENGTH 48

struct secrets {
	char *url, *key; /* key is NULL but for PagerDuty */
};

static void secrets_clear(struct secrets *secrets)
{
	free(secrets->url);
	free(secrets->key);
}

static int read_secret(const char *given, const char *path, char **out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	struct stat status;

	if (!path) {
		*out = given ? xstrdup(given) : NULL;
		return 0;
	}
	/* It is read again for each message. */
	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return error_set(error, -EINVAL, "%s is not a regular file", path);
	if (strstr(path, ":/"))
		return error_set(error, -EINVAL, "url-file names a file; an address goes in url");

	int err = file_read(path, SECRET_MAX_BYTES, &bytes, error);
	if (err)
		return err;

	AUTO_FREE char *text = text_decode(bytes.data, bytes.size);
	*out = xstrdup(text_trim(text));
	return 0;
}

/* Users give Alertmanager's base address, as they do to Prometheus and amtool. */
static char *alertmanager_url(const char *url)
{
	int length = (int)strcspn(url, "?");

	if (strstr(url, ALERTMANAGER_PATH))
		return xstrdup(url);
	return xasprintf("%.*s" ALERTMANAGER_PATH "%s", length - (url[length - 1] == '/'), url,
			 url + length);
}

static int secrets_read(const struct route_options *options, struct secrets *out,
			struct error *error)
{
	bool is_pager = options->kind == RECEIVER_PAGERDUTY;
	AUTO_FREE char *url = NULL;
	const char *checked;
	int err = read_secret(options->url ?: is_pager ? PAGERDUTY_URL : NULL, options->url_file,
			      &url, error) ?:
			  read_secret(options->key, options->key_file, &out->key, error);

	if (err)
		return err;
	if (!url || parse_url(url, &checked, NULL))
		return error_set(error, -EINVAL, "%s must hold one http:// or https:// address",
				 options->url_file);
	if (is_pager && strlen(out->key ?: "") != PAGERDUTY_KEY_LENGTH)
		return error_set(error, -EINVAL,
				 "%s must be the %d characters of an Events API v2 integration key",
				 options->key_file ?: "key", PAGERDUTY_KEY_LENGTH);
	out->url = options->kind == RECEIVER_ALERTMANAGER ? alertmanager_url(url) : MOVE(url);
	return 0;
}

int receiver_check(const struct route_options *options, struct error *error)
{
	AUTO_CLEAR(secrets) struct secrets secrets = {};
	AUTO(http_client) struct http_client *client = NULL;

	return secrets_read(options, &secrets, error) ?:
		       http_client_new(&options->credentials, &client, error);
}

uint64_t receiver_fingerprint(const struct route_options *options)
{
	AUTO_CLEAR(secrets) struct secrets secrets = {};
	AUTO_FREE char *token = NULL;

	secrets_read(options, &secrets, NULL);
	read_secret(NULL, options->credentials.token_file, &token, NULL);
	return hash_text(secrets.url ?: "",
			 hash_text(secrets.key ?: "", hash_text(token ?: "", 0)));
}

int64_t receiver_gap_ns(const struct route_options *options)
{
	/* Slack takes one message a second, and PagerDuty 120 a minute. */
	return options->kind == RECEIVER_SLACK	   ? NS_PER_S :
	       options->kind == RECEIVER_PAGERDUTY ? NS_PER_S / 2 :
						     0;
}

/* NULL if there is nothing to send. */
static json_t *format(const struct route_options *options, const struct secrets *secrets,
		      const json_t *message)
{
	switch (options->kind) {
	case RECEIVER_ALERTMANAGER:
		return format_alertmanager(message, clock_unix_s(), options->resend_s);
	case RECEIVER_SLACK:
		return format_slack(message);
	case RECEIVER_PAGERDUTY:
		return format_pagerduty(message, secrets->key);
	default:
		return json_deep_copy(message);
	}
}

/* Only Slack's, such as channel_is_archived. Other replies may repeat the address or a token. */
static const char *reason_of(const struct route_options *options, const struct secrets *secrets,
			     struct http_reply *reply)
{
	const char *word = text_trim(buf_text(&reply->body));

	return options->kind == RECEIVER_SLACK && strlen(word) <= REASON_MAX_LENGTH &&
			       !word[strspn(word, "abcdefghijklmnopqrstuvwxyz_")] &&
			       !strstr(secrets->url, word) ?
		       word :
		       "";
}

static int explain(const struct route_options *options, const struct secrets *secrets,
		   struct http_reply *reply, struct error *error)
{
	long status = reply->status;
	const char *reason = reason_of(options, secrets, reply);
	bool is_final = status == 400 || status == 413 || status == 422;
	const char *hint = "";

	if (status / 100 == 3)
		hint = "; redirects are not followed, so give the final address";
	else if (status == 401 || status == 403 || status == 404 || status == 410)
		hint = "; check the address and the credentials";
	else if (status == 400 && options->kind == RECEIVER_PAGERDUTY)
		hint = "; check the key";
	return error_set(error, is_final ? -EBADMSG : -EIO, "the receiver answered %ld%s%s%s",
			 status, *reason ? " " : "", reason, hint);
}

int receiver_send(struct http_client *client, const struct route_options *options,
		  const json_t *message, struct delivery *delivery, struct error *error)
{
	AUTO_CLEAR(secrets) struct secrets secrets = {};
	AUTO_CLEAR(http_reply) struct http_reply reply = {};
	int err = secrets_read(options, &secrets, error);
	AUTO(json) json_t *payload = err ? NULL : format(options, &secrets, message);

	if (!payload)
		return err;

	AUTO_FREE char *body = json_dumps(payload, JSON_COMPACT | JSON_REAL_PRECISION(9));
	err = http_client_send(
		client,
		&(struct http_request){ "POST", secrets.url, "application/json", body, strlen(body),
					.timeout_s = (int)options->timeout_s, .is_patient = true,
					.deadline_ns = delivery->deadline_ns },
		&reply, error);
	delivery->retry_after_s = reply.retry_after_s;
	/* Once the status has come, what happens to the rest of the reply does not matter. */
	delivery->was_sent = reply.status / 100 == 2;
	if (delivery->was_sent)
		return 0;
	return err ? -EIO : explain(options, &secrets, &reply, error);
}
