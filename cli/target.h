/* What a command works on: a store (--data or --store) or a running collector (--collector). */
#pragma once

#include "api/client.h"
#include "cli/data_options.h"

struct target {
	struct store_options store_options;
	const char *collector;
	struct http_credentials credentials;

	/* target_open sets one of these. */
	struct store *store;
	struct client *client;
};

extern const struct setting target_settings[];
/* The setting groups that fill a target. */
#define TARGET_GROUPS(target)                                                     \
	{ data_settings, &(target)->store_options }, { target_settings, target }, \
	{                                                                         \
		http_credential_settings, &(target)->credentials                  \
	}

/* -EINVAL unless the flags name exactly one of the three. */
int target_check(const struct target *target, struct error *error);
/* Checks and opens it, unless it is open already. */
int target_open(struct target *target, struct error *error);
void target_clear(struct target *target);

/* Opens the target, has the question answered there, and logs the answer's note. */
int target_ask(struct target *target, const struct question *question,
	       struct parameters *parameters, struct answer *answer, struct error *error);
