#include "agent/doctor/delivery.h"

#include <math.h>
#include <string.h>

#include "agent/delivery/collectors.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/timestamp.h"
#include "schema/limits.h"
#include "schema/wire.h"

#define TIMEOUT_S 10
/* NTP keeps clocks within a second. */
#define SKEW_WARNING_S 5
/* Asking whether the collector wants a binary takes the right to ingest, and changes nothing. */
#define UNKNOWN_BINARY WIRE_PATH_BINARIES "0000000000000000000000000000000000000000"
#define TOKEN_PLACE "/etc/stackshift/agent.credentials/token, or name its file in token-file"

struct probe {
	const struct sender_options *options;
	const char *url;
	const char *label; /* "" unless there are several collectors */
	struct http_client *client;
	struct http_reply reply;
	int64_t sent_ns, answered_ns; /* by this host's wall clock */
	struct error error;
};

static void probe_clear(struct probe *probe)
{
	http_client_free(probe->client);
	http_reply_clear(&probe->reply);
}

static int probe_send(struct probe *probe, const char *method, const char *path)
{
	AUTO_FREE char *url = http_url_join(probe->url, path);
	const struct http_request request = { method, url, .reply_headers = { "Date" },
					      .timeout_s = TIMEOUT_S };

	probe->sent_ns = clock_read_ns(CLOCK_REALTIME);
	int err = http_client_send(probe->client, &request, &probe->reply, &probe->error);
	probe->answered_ns = clock_read_ns(CLOCK_REALTIME);
	return err;
}

/* By words in libcurl's and OpenSSL's messages; the first that matches counts. */
static const char *fix_for_silence(const char *cause)
{
	static const char *const fixes[][2] = {
		{ "resolve", "correct the name in the setting collector, or this host's DNS" },
		{ "expired", "renew the collector's certificate, and check this host's clock" },
		{ "not yet valid", "set this host's clock, as with `timedatectl set-ntp true`" },
		{ "subject name", "call the collector by a name that its certificate holds" },
		{ "certificate problem",
		  "give the authority that signed the collector's certificate, in tls-ca" },
		{ "client certificate", "check the files of tls-cert and tls-key" },
		{ "private key", "check the files of tls-cert and tls-key" },
		{ "SSL",
		  "check that the collector serves TLS on this port, or else write http://" },
		{ "Empty reply", "the collector may serve TLS on this port: write https://" },
		{ "reset by peer", "the collector may serve TLS on this port: write https://" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixes); i++)
		if (strstr(cause, fixes[i][0]))
			return fixes[i][1];
	return "check that `stackshift serve` runs, that its listen setting covers this address, and "
	       "that no firewall or proxy variable is in the way";
}

/* False unless a collector answered. */
static bool check_collector(struct probe *probe, struct checkup *checkup)
{
	if (probe_send(probe, "GET", "/healthz")) {
		checkup_add(checkup, "collector", VERDICT_FAILED,
			    fix_for_silence(probe->error.text), "%sno answer: %s", probe->label,
			    probe->error.text);
		return false;
	}

	AUTO(json) json_t *body = json_loads(buf_text(&probe->reply.body), 0, NULL);
	const char *version = json_get_text(body, "version"), *cause = json_get_text(body, "error");
	if (probe->reply.status == 200 && version) {
		checkup_pass(checkup, "collector", "%sversion %.40s answered in %.0f ms",
			     probe->label, version,
			     (double)(probe->answered_ns - probe->sent_ns) / NS_PER_MS);
		return true;
	}
	checkup_add(
		checkup, "collector", VERDICT_FAILED,
		"give the collector's own address in the setting collector, and check any proxy "
		"in between; redirects are not followed",
		"%s/healthz gave HTTP %ld: %.300s", probe->label, probe->reply.status,
		cause ?: "not a collector's answer");
	return false;
}

/* The least difference that the Date header proves, given its whole seconds and the round trip. */
static bool measure_skew(const struct probe *probe, double *ahead_s)
{
	const char *date = probe->reply.headers[0];
	struct tm fields = {};

	if (!date || !strptime(date, "%a, %d %b %Y %H:%M:%S GMT", &fields))
		return false;

	double theirs = (double)timegm(&fields);
	double least = (double)probe->sent_ns / NS_PER_S - (theirs + 1);
	double most = (double)probe->answered_ns / NS_PER_S - theirs;
	*ahead_s = least > 0 ? least : MIN(most, 0);
	return true;
}

static void check_clock(const struct probe *probe, struct checkup *checkup)
{
	const char *fix = "synchronise both clocks, as with `timedatectl set-ntp true`";
	const char *effect = "samples land beside the other hosts'";
	char span[TIMESTAMP_TEXT_SIZE];
	double ahead_s;

	if (!measure_skew(probe, &ahead_s)) {
		checkup_skip(checkup, "clock", "the answer has no Date header");
		return;
	}
	if (fabs(ahead_s) <= SKEW_WARNING_S) {
		checkup_pass(checkup, "clock", "within %d s of the collector's", SKEW_WARNING_S);
		return;
	}

	bool is_refused = ahead_s > LIMIT_WINDOW_AHEAD_S || -ahead_s > LIMIT_WINDOW_AGE_S;
	bool looks_silent = -ahead_s > LIMIT_SILENCE_S;
	if (is_refused || looks_silent)
		effect = is_refused ? "it refuses this host's windows" :
				      "this host counts as silent";
	checkup_add(checkup, "clock", is_refused || looks_silent ? VERDICT_FAILED : VERDICT_WARNING,
		    fix, "%s %s the collector's, so %s",
		    duration_format(llround(fabs(ahead_s)), span),
		    ahead_s > 0 ? "ahead of" : "behind", effect);
}

static void check_token(struct probe *probe, struct checkup *checkup)
{
	const char *file = probe->options->credentials.token_file;
	int err = probe_send(probe, "HEAD", UNKNOWN_BINARY);
	long status = err ? 0 : probe->reply.status;

	if ((status == 200 || status == 404) && file)
		checkup_pass(checkup, "token", "with %s this host may send", file);
	else if (status == 200 || status == 404)
		checkup_pass(checkup, "token", "this host may send without one");
	else if (status == 401)
		checkup_add(checkup, "token", VERDICT_FAILED,
			    "put one of the collector's ingest-tokens in " TOKEN_PLACE, "%s%s",
			    file ? "the collector does not know the token in " :
				   "the collector wants a token, and there is none",
			    file ?: "");
	else if (status == 403)
		checkup_add(
			checkup, "token", VERDICT_FAILED,
			"use an ingest token, not a read token; if the collector has tls-client-ca, "
			"give tls-cert and tls-key too",
			"these credentials may not send windows");
	else
		checkup_add(checkup, "token", VERDICT_FAILED,
			    "see the collector's log, and try again", "no verdict: HTTP %ld %s",
			    status, err ? probe->error.text : "");
}

static void check_one(const struct sender_options *options, const char *url, const char *label,
		      struct checkup *checkup)
{
	AUTO_CLEAR(probe) struct probe probe = { options, url, label };

	if (http_client_new(&options->credentials, &probe.client, &probe.error)) {
		delivery_skip(probe.error.text, checkup);
	} else if (check_collector(&probe, checkup)) {
		check_clock(&probe, checkup);
		check_token(&probe, checkup);
	} else {
		checkup_skip(checkup, "clock", "it takes a collector that answers");
		checkup_skip(checkup, "token", "it takes a collector that answers");
	}
}

/* They go by number, since an address may hold a password. */
void delivery_check(const struct sender_options *options, struct checkup *checkup)
{
	AUTO_CLEAR(collectors) struct collectors collectors = {};

	collectors_set(&collectors, options->url, 0);
	for (uint32_t i = 1; i < strtab_count(&collectors.urls); i++) {
		AUTO_FREE char *label = xasprintf("number %u: ", i);

		check_one(options, strtab_get(&collectors.urls, i),
			  collectors.urls.strings.count > 1 ? label : "", checkup);
	}
}

void delivery_skip(const char *reason, struct checkup *checkup)
{
	checkup_skip(checkup, "collector", "%s", reason);
	checkup_skip(checkup, "clock", "%s", reason);
	checkup_skip(checkup, "token", "%s", reason);
}
