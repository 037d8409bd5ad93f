#include <string.h>

#include "api/client.h"
#include "api/notify_routes.h"
#include "cli/cells.h"
#include "cli/command.h"
#include "cli/serve_settings.h"

static const struct usage usage = {
	"stackshift notify (test | status) [OPTION...]",
	"Tries the routes by which `serve` announces regressions, and shows how they fare.\n",
	"  stackshift notify test pager\n"
	"  stackshift notify status --collector http://127.0.0.1:7480\n",
	(const struct usage_command[]){
		{ "test", "send a made-up regression along one route" },
		{ "status", "show what each route has sent, and what waits" },
		{} },
};

static const struct usage test_usage = {
	"stackshift notify test ROUTE [--config FILE | --collector URL] [--resolve]",
	"Sends a made-up regression, marked TEST, to one route's receiver. A pager really pages, until\n"
	"you run it again with --resolve. With --collector that sends it, using its own secrets and\n"
	"network, which takes an admin token. Otherwise the collector's settings are read here.\n",
	"  stackshift notify test pager --config collector.conf\n"
	"  stackshift notify test pager --collector http://127.0.0.1:7480 --resolve\n",
};

static const struct usage status_usage = {
	"stackshift notify status --collector URL [--json]",
	"Shows each route of a running collector: the messages that it has sent since it started,\n"
	"those that wait, and why they do.\n",
	"  stackshift notify status --collector http://127.0.0.1:7480\n",
};

struct options {
	const char *collector, *settings;
	struct http_credentials credentials;
	bool resolves, json;
};

#define FIELD(name) offsetof(struct options, name)
static const struct setting test_settings[] = {
	{ "config", parse_text, FIELD(settings), NULL,
	  "the collector's settings, if they are not in the usual place", "FILE" },
	{ "collector", parse_url, FIELD(collector), NULL, "have this collector send it", "URL" },
	{ "resolve", parse_flag, FIELD(resolves), NULL, "end the test alert" },
	{},
};

static const struct setting status_settings[] = {
	{ "collector", parse_url, FIELD(collector), NULL, "the collector to ask", "URL",
	  .required = true },
	{ "json", parse_flag, FIELD(json), NULL, "print JSON" },
	{},
};

static int ask_collector(const struct options *options, struct http_request request,
			 const struct parameters *parameters, struct answer *answer,
			 struct error *error)
{
	AUTO(client) struct client *client = NULL;

	return client_new(options->collector, &options->credentials, &client, error) ?:
		       client_send(client, request, parameters, answer, error);
}

static int test_there(const struct options *options, const char *name, struct error *error)
{
	AUTO_CLEAR(parameters) struct parameters parameters = {};
	AUTO_CLEAR(answer) struct answer answer = {};

	if (options->settings)
		return error_set(error, -EINVAL, "give --config or --collector, not both");
	parameters_add(&parameters, "route", name);
	parameters_add(&parameters, "resolve", options->resolves ? "yes" : NULL);
	return ask_collector(options, (struct http_request){ "POST", NOTIFY_TEST_PATH, .body = "" },
			     &parameters, &answer, error);
}

static int test_here(const struct options *options, const char *name, struct error *error)
{
	char *words[] = { "serve", "--check-config", "--config", (char *)options->settings, NULL };
	AUTO(serve_settings) struct serve_settings *settings = NULL;
	int err = serve_settings_read(options->settings ? 4 : 2, words, &settings, error);

	if (err)
		return err;

	AUTO_CLEAR(alert_route_list)
	struct alert_route_list routes = serve_settings_routes(settings, &settings->access);
	const struct alert_route *route;
	return alert_routes_find(&routes, name, &route, error) ?:
		       dispatch_test(route, options->resolves, error);
}

static int run_test(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct options options = {};
	const struct setting_group groups[] = { { test_settings, &options },
						{ http_credential_settings, &options.credentials },
						{} };
	int err = command_parse(&test_usage, groups, 1, 1, argc, argv, line, error);

	if (!err)
		err = (options.collector ? test_there : test_here)(&options,
								   line->arguments.items[0], error);
	if (!err)
		puts(options.resolves ? "The receiver took the end of the test alert." :
					"The receiver took the test alert. End it with --resolve.");
	return err;
}

static void add_cells(struct table *table, const json_t *route)
{
	cell_text(table, route, "route");
	cell_text(table, route, "kind");
	cell_number(table, route, "sent", 0);
	cell_number(table, route, "pending", 0);
	cell_text(table, route, "last_sent_at");
	cell_text(table, route, "error");
}

static int run_status(int argc, char **argv, struct command_line *line, struct error *error)
{
	static const char *const headings[] = { "ROUTE",     "KIND",  ">SENT", ">PENDING",
						"LAST SENT", "ERROR", NULL };
	struct options options = {};
	const struct setting_group groups[] = { { status_settings, &options },
						{ http_credential_settings, &options.credentials },
						{} };
	AUTO_CLEAR(answer) struct answer answer = {};
	int err = command_parse(&status_usage, groups, 0, 0, argc, argv, line, error);

	if (!err)
		err = ask_collector(&options, (struct http_request){ "GET", NOTIFY_STATUS_PATH },
				    NULL, &answer, error);
	if (err)
		return err;
	if (!json_array_size(answer.json))
		log_info("the collector has no routes; add --webhook, or a [route NAME] section");
	if (options.json)
		command_print_json(answer.json);
	else
		print_rows(answer.json, headings, add_cells);
	return EXIT_OK;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	const char *action = argc > 1 ? argv[1] : "";

	if (!strcmp(action, "test"))
		return run_test(argc - 1, argv + 1, line, error);
	if (!strcmp(action, "status"))
		return run_status(argc - 1, argv + 1, line, error);
	if (*action == '-' && settings_parse(&usage, (struct setting_group[]){ {} }, argc, argv,
					     line, NULL) == SETTINGS_HELP_SHOWN)
		return EXIT_OK;
	return error_set(error, -EINVAL,
			 "write `stackshift notify test ROUTE` or `stackshift notify status`");
}

COMMAND("notify", GROUP_UPKEEP, "try a route for alerts, or see how the routes fare", run);
