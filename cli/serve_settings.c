#include "cli/serve_settings.h"

#include "api/keyring.h"
#include "base/settings_report.h"
#include "cli/command.h"
#include "cli/data_options.h"

#define FIELD(name) offsetof(struct serve_settings, name)
static const struct setting own_settings[] = {
	{ "detect-every", parse_duration, FIELD(detect_every_s), "5m",
	  "how often to look for regressions; 0 for never" },
	{},
};

static const struct section_kind *const section_kinds[] = { &route_section, NULL };

static const struct settings_home home = { "collector", "data", section_kinds };

static const struct usage usage = {
	"stackshift serve --data DIR | --store URL [--listen 127.0.0.1:PORT] [OPTION...]",
	"Runs the collector: it stores the windows that agents send, answers queries, and looks for\n"
	"regressions on a timer. Other commands can use the data folder meanwhile. Beyond loopback it\n"
	"needs TLS and tokens, whose files are read again every few seconds and on SIGHUP. Any number\n"
	"of collectors can share a --store; a --data beside it holds only the cache.\n",
	"  stackshift serve --data data\n"
	"  stackshift serve --data data --listen :7480 --tls-cert cert.pem --tls-key key.pem \\\n"
	"      --ingest-tokens ingest.txt --read-tokens read.txt --admin-tokens admin.txt\n"
	"  stackshift serve --store http://clickhouse:8123/stackshift\n"
	"  stackshift serve --check-config\n",
	.home = &home,
};

static int check(const struct serve_settings *settings, struct error *error)
{
	int err = access_check_options(&settings->access, error);

	/* With both, the folder holds the cache. A check by hand lacks systemd's default for it. */
	if (!err && !settings->store.url && !settings->line.only_checks)
		err = data_options_check(&settings->store, error);
	if (!err)
		err = store_check_layout(settings->store.layout, error);
	if (!err)
		err = keyring_check_files(&settings->access, error);
	if (!err)
		err = alert_routes_check(&settings->line, &settings->alerts, error);
	return err;
}

int serve_settings_read(int argc, char **argv, struct serve_settings **out, struct error *error)
{
	AUTO(serve_settings) struct serve_settings *settings = xcalloc(1, sizeof(*settings));
	const struct setting_group groups[] = {
		{ data_settings, &settings->store },
		{ access_settings, &settings->access },
		{ own_settings, settings, .is_live = true },
		{ detector_settings, &settings->detector, .is_live = true },
		{ alert_settings, &settings->alerts, .is_live = true },
		{ view_settings, &settings->alerts.view, .is_live = true },
		{ retention_settings, &settings->retention, .is_live = true },
		{ symbol_settings, &settings->symbols },
		{ layout_settings, &settings->store },
		{}
	};
	int err = command_parse(&usage, groups, 0, 0, argc, argv, &settings->line, error);

	if (!err)
		err = settings_locate_error(&settings->line, check(settings, error), error);
	if (!err)
		*out = MOVE(settings);
	return err;
}

struct alert_route_list serve_settings_routes(const struct serve_settings *settings,
					      const struct access_options *access)
{
	struct alert_options shared = settings->alerts;
	AUTO_FREE char *own_url = address_url(&access->listen, access->cert_file);

	shared.public_url = shared.public_url ?: own_url;
	shared.min_delta = settings->detector.min_delta;
	return alert_routes_new(&settings->line, &shared);
}

void serve_settings_free(struct serve_settings *settings)
{
	if (settings)
		command_line_clear(&settings->line);
	free(settings);
}
