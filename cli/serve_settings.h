/* The collector's settings, as its flags, variables and files give them at one moment. */
#pragma once

#include "api/access.h"
#include "collector/retention.h"
#include "detector/alert/route.h"
#include "detector/detector.h"
#include "profile/symbols/options.h"

struct serve_settings {
	struct store_options store;
	struct access_options access;
	struct symbol_options symbols;
	struct detector_options detector;
	struct retention_options retention;
	struct alert_options alerts; /* but for min_delta */
	double detect_every_s;
	struct command_line line; /* owns the texts */
};

/* As command_parse, and checks all that can be checked without changing anything. */
int serve_settings_read(int argc, char **argv, struct serve_settings **out, struct error *error);
void serve_settings_free(struct serve_settings *settings);
DEFINE_AUTO(serve_settings, struct serve_settings, serve_settings_free)

/* access is the one in force, whose address stands in for a missing --public-url. */
struct alert_route_list serve_settings_routes(const struct serve_settings *settings,
					      const struct access_options *access);
