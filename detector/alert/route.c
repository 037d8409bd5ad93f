#include "detector/alert/route.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "detector/alert/receiver.h"
#include "schema/limits.h"

#define WEBHOOK_ROUTE "webhook"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
/* For receivers that people read. Machines get everything, and group it by their own rules. */
#define USUAL_MAX_PER_HOUR 5

const char *const receiver_kind_names[] = { "webhook", "alertmanager", "slack", "pagerduty", NULL };

static int parse_kind(const char *text, void *field, struct error *error)
{
	int kind = parse_choice(text, receiver_kind_names, error);

	*(enum receiver_kind *)field = MAX(kind, 0);
	return MIN(kind, 0);
}

static int parse_cost(const char *text, void *field, struct error *error)
{
	int choice = parse_choice(text, (const char *const[]){ "full", "now", NULL }, error);

	*(bool *)field = choice == 1;
	return MIN(choice, 0);
}

static int parse_severity(const char *text, void *field, struct error *error)
{
	static const char *const names[] = { "critical", "error", "warning", "info", NULL };
	int choice = parse_choice(text, names, error);

	*(const char **)field = names[MAX(choice, 0)];
	return MIN(choice, 0);
}

static int parse_limit(const char *text, void *field, struct error *error)
{
	*(int64_t *)field = -1;
	return strcmp(text, "auto") ? parse_count(text, field, error) : 0;
}

static int parse_ceiling(const char *text, void *field, struct error *error)
{
	*(double *)field = INFINITY;
	return strcmp(text, "none") ? parse_number(text, field, error) : 0;
}

#define FIELD(name) offsetof(struct route_options, name)
static const struct setting route_settings[] = {
	{ "kind", parse_kind, FIELD(kind), NULL, "alertmanager, slack, pagerduty or webhook",
	  "KIND", .required = true },
	{ "url", parse_url, FIELD(url), NULL, "the receiver's address", "URL", .is_secret = true },
	{ "url-file", parse_text, FIELD(url_file), NULL, "holds the receiver's address", "FILE" },
	{ "key", parse_text, FIELD(key), NULL, "PagerDuty's integration key", .is_secret = true },
	{ "key-file", parse_text, FIELD(key_file), NULL, "holds that key", "FILE" },
	{ "token-file", parse_text, FIELD(credentials.token_file), NULL,
	  "holds a bearer token for the receiver", "FILE" },
	{ "tls-ca", parse_text, FIELD(credentials.ca_file), NULL,
	  "trust only these authorities (PEM)", "FILE" },
	{ "tls-cert", parse_text, FIELD(credentials.cert_file), NULL, "client certificate (PEM)",
	  "FILE" },
	{ "tls-key", parse_text, FIELD(credentials.key_file), NULL, "its private key (PEM)",
	  "FILE" },
	{ "service", parse_list, FIELD(services), NULL,
	  "only this service, or wildcard; may be repeated", "NAME" },
	{ "except-service", parse_list, FIELD(other_services), NULL,
	  "not this service, or wildcard; may be repeated", "NAME" },
	{ "min-cores", parse_number, FIELD(min_cores), "0", "only releases that cost this much" },
	{ "max-cores", parse_ceiling, FIELD(max_cores), "none", "only releases that cost less",
	  "N" },
	{ "cost", parse_cost, FIELD(counts_rollout), "full",
	  "which cost counts: full, once all hosts have it, or now", "WHICH" },
	{ "severity", parse_severity, FIELD(severity), NULL, "critical, error, warning or info" },
	{ "label", parse_list, FIELD(labels), NULL, "sent along; may be repeated", "NAME=VALUE" },
	{ "max-per-hour", parse_limit, FIELD(max_per_hour), "auto",
	  "releases that get a message of their own; 0 for all", "N" },
	{ "resend", parse_seconds, FIELD(resend_s), "1m", "how often Alertmanager is reminded" },
	{ "timeout", parse_seconds, FIELD(timeout_s), "30s", "how long a reply may take" },
	{},
};
#undef FIELD

const struct section_kind route_section = { "route", route_settings, sizeof(struct route_options) };

#define FIELD(name) offsetof(struct alert_options, name)
const struct setting alert_settings[] = {
	{ "webhook", parse_url, FIELD(webhook), NULL, "send every regression here, as JSON", "URL",
	  .is_secret = true },
	{ "public-url", parse_link, FIELD(public_url), NULL,
	  "where people reach this collector, for links in alerts", "URL" },
	{},
};

static void keep(struct strtab *texts, const char **text)
{
	*text = *text ? strtab_keep(texts, *text) : NULL;
}

static void keep_list(struct strtab *texts, struct string_list *list)
{
	struct string_list copy = {};

	LIST_EACH(text, list)
		*LIST_ADD(&copy) = strtab_keep(texts, *text);
	*list = copy;
}

struct alert_route *alert_route_copy(const struct alert_route *original)
{
	struct alert_route *route = xmemdup(original, sizeof(*original));
	struct route_options *options = &route->options;
	struct http_credentials *credentials = &options->credentials;
	const char **texts[] = { &route->name,
				 &options->url,
				 &options->url_file,
				 &options->key,
				 &options->key_file,
				 &credentials->token_file,
				 &credentials->ca_file,
				 &credentials->cert_file,
				 &credentials->key_file,
				 &route->shared.webhook,
				 &route->shared.public_url,
				 &route->shared.view.currency,
				 &route->shared.view.commit_url };

	route->texts = (struct strtab){};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		keep(&route->texts, texts[i]);
	keep_list(&route->texts, &options->services);
	keep_list(&route->texts, &options->other_services);
	keep_list(&route->texts, &options->labels);
	return route;
}

void alert_route_free(struct alert_route *route)
{
	free(route->options.services.items);
	free(route->options.other_services.items);
	free(route->options.labels.items);
	strtab_clear(&route->texts);
	free(route);
}

static bool matches_any(const struct string_list *patterns, const char *service)
{
	LIST_EACH(pattern, patterns)
		if (!strcmp(*pattern, service) || !fnmatch(*pattern, service, 0))
			return true;
	return false;
}

bool alert_route_covers(const struct alert_route *route, const char *service)
{
	const struct route_options *options = &route->options;

	return (!options->services.count || matches_any(&options->services, service)) &&
	       !matches_any(&options->other_services, service);
}

void alert_route_list_clear(struct alert_route_list *list)
{
	LIST_EACH(route, list)
		alert_route_free(*route);
	free(list->items);
	*list = (struct alert_route_list){};
}

static struct alert_route *route_new(const char *name, const struct route_options *options,
				     const struct alert_options *shared)
{
	bool is_pager = options->kind == RECEIVER_PAGERDUTY;
	struct alert_route route = {
		name, *options, *shared, { options->min_cores, options->max_cores }
	};
	const char *base = shared->public_url;
	AUTO_FREE char *url = base ? xstrndup(base, strlen(base) - text_ends_with(base, "/")) :
				     NULL;

	if (options->max_per_hour >= 0)
		route.policy.max_per_hour = (uint64_t)options->max_per_hour;
	else if (is_pager || options->kind == RECEIVER_SLACK)
		route.policy.max_per_hour = USUAL_MAX_PER_HOUR;
	route.options.severity = options->severity ?: is_pager ? "critical" : "warning";
	route.shared.public_url = url;
	return alert_route_copy(&route);
}

struct alert_route_list alert_routes_new(const struct command_line *line,
					 const struct alert_options *shared)
{
	struct route_options webhook = { RECEIVER_WEBHOOK, shared->webhook };
	struct alert_route_list list = {};

	settings_defaults(route_settings, &webhook);
	if (shared->webhook)
		*LIST_ADD(&list) = route_new(WEBHOOK_ROUTE, &webhook, shared);
	LIST_EACH(section, &line->sections)
		if (section->kind == &route_section)
			*LIST_ADD(&list) = route_new(section->name, section->values, shared);
	return list;
}

static int check_label(const char *label, struct error *error)
{
	static const char *const own[] = { "alertname=", "service=", "release=", "finding=",
					   "severity=" };
	size_t length = strspn(label, NAME_CHARACTERS);

	if (!length || isdigit((unsigned char)*label) || label[length] != '=' || !label[length + 1])
		return error_set(error, -EINVAL,
				 "the label '%.60s' is not NAME=VALUE, with a name of letters, "
				 "digits and _",
				 label);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (text_starts_with(label, own[i]))
			return error_set(error, -EINVAL, "the label %.*s is stackshift's own",
					 (int)length, label);
	return 0;
}

static bool has_comma(const struct string_list *patterns)
{
	LIST_EACH(pattern, patterns)
		if (strchr(*pattern, ','))
			return true;
	return false;
}

static int check_options(const struct route_options *options, struct error *error)
{
	bool is_pager = options->kind == RECEIVER_PAGERDUTY;
	int urls = !!options->url + !!options->url_file,
	    keys = !!options->key + !!options->key_file;
	int err = 0;

	if (urls > 1 || (!urls && !is_pager))
		return error_set(error, -EINVAL, "it needs either url or url-file");
	if (keys != is_pager)
		return error_set(error, -EINVAL, "%s",
				 is_pager ? "it needs either key or key-file" :
					    "only pagerduty takes a key; others take token-file");
	if (options->min_cores >= options->max_cores)
		return error_set(error, -EINVAL, "max-cores must be above min-cores");
	if (MIN(options->resend_s, options->timeout_s) < 1 ||
	    MAX(options->resend_s, options->timeout_s) > HOUR_S)
		return error_set(error, -EINVAL, "resend and timeout must be from 1s to 1h");
	if (has_comma(&options->services) || has_comma(&options->other_services))
		return error_set(error, -EINVAL, "write one line for each service, without commas");
	LIST_EACH(label, &options->labels)
		err = err ?: check_label(*label, error);
	return err ?: receiver_check(options, error);
}

static int check_section(const struct settings_section *section, const struct alert_options *shared,
			 struct error *error)
{
	if (section->name[strspn(section->name, NAME_CHARACTERS "-.")])
		return error_set(error, -EINVAL, "a name has only letters, digits, _, - and .");
	if (shared->webhook && !strcmp(section->name, WEBHOOK_ROUTE))
		return error_set(error, -EINVAL, "--webhook has this name already");
	return check_options(section->values, error);
}

int alert_routes_check(const struct command_line *line, const struct alert_options *shared,
		       struct error *error)
{
	size_t count = 0;

	LIST_EACH(section, &line->sections) {
		if (section->kind != &route_section)
			continue;

		int err = ++count > LIMIT_ALERT_ROUTES ?
				  error_set(error, -EINVAL, "there may be at most %u routes",
					    LIMIT_ALERT_ROUTES) :
				  check_section(section, shared, error);
		if (err)
			return error_wrap(error, err, "%s: route %.100s", section->origin,
					  section->name);
	}
	return 0;
}

int alert_routes_find(const struct alert_route_list *list, const char *name,
		      const struct alert_route **out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf names = {};

	LIST_EACH(route, list) {
		if (!strcmp((*route)->name, name)) {
			*out = *route;
			return 0;
		}
		buf_printf(&names, "%s%s", names.size ? ", " : "", (*route)->name);
	}
	return error_set(error, -ENOENT, "there is no route '%.100s'; the settings have %s", name,
			 names.size ? buf_text(&names) : "no [route NAME] section");
}
