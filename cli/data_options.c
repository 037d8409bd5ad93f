#include "cli/data_options.h"

#define FIELD(name) offsetof(struct store_options, name)

const struct setting data_settings[] = {
	{ "data", parse_text, FIELD(location), NULL, "the data folder", "DIR" },
	{ "store", parse_store_url, FIELD(url), NULL, "ClickHouse, instead of a data folder",
	  "URL" },
	{ "store-password-file", parse_text, FIELD(credentials.password_file), NULL,
	  "holds the password of the URL's user", "FILE", .credential = "store-password" },
	{ "store-ca", parse_text, FIELD(credentials.ca_file), NULL,
	  "trust only these authorities for it (PEM)", "FILE", .credential = "store-ca" },
	{ "store-cert", parse_text, FIELD(credentials.cert_file), NULL,
	  "client certificate for it (PEM)", "FILE", .credential = "store-cert" },
	{ "store-key", parse_text, FIELD(credentials.key_file), NULL, "its private key (PEM)",
	  "FILE", .credential = "store-key" },
	{},
};

const struct setting layout_settings[] = {
	{ "base-step", parse_seconds, FIELD(layout.step_s), NULL,
	  "the finest step of a new store's series (default 60s)" },
	{ "grain", parse_seconds, FIELD(layout.grain_s), NULL,
	  "the step at which a new store is analysed (default 15 base steps)" },
	{},
};

int data_options_check(const struct store_options *options, struct error *error)
{
	if (!options->location && !options->url)
		return error_set(error, -EINVAL, "--data DIR or --store URL is required");
	if (options->location && options->url)
		return error_set(error, -EINVAL, "give either --data or --store, not both");
	return 0;
}
