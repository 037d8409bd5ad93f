/* Who may use the collector, as its settings say. api/keyring.h holds what the files contain. */
#pragma once

#include "api/address.h"

enum role {
	ROLE_INGEST, /* sends profiles and binaries */
	ROLE_READ,   /* asks, and so sees source code */
	ROLE_ONCALL, /* asks, and gives feedback on findings */
	ROLE_ADMIN,  /* does all that, and changes everything else */
	ROLE_ANYONE,
};

struct access_options {
	union address listen;
	const char *token_files[ROLE_ANYONE];
	const char *cert_file, *key_file, *client_ca_file;
	bool allow_unauthenticated, allow_plaintext;
	struct string_list allowed_hosts;
};

/* Fills a struct access_options. */
extern const struct setting access_settings[];

/* Whether any credential is set. If so, every role needs one. */
bool access_is_guarded(const struct access_options *options);
/* -EINVAL for settings that do not fit together; -EPERM if they let in the network unasked. */
int access_check_options(const struct access_options *options, struct error *error);

/* The headers that tell where a request comes from. Each may be NULL. */
struct provenance {
	const char *host, *origin;
	const char *fetch_site, *fetch_destination; /* Sec-Fetch-Site and Sec-Fetch-Dest */
};

/* -EPERM if another site's page may have sent the request. */
int access_check_provenance(const struct access_options *options, const struct provenance *from,
			    struct error *error);
