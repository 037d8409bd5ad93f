/* Who may use the collector. */
#pragma once

#include "api/address.h"

struct access_options {
	union address listen;
	bool allow_unauthenticated;
	struct string_list allowed_hosts;
};

/* Fills a struct access_options. */
extern const struct setting access_settings[];

/* -EPERM if listening there would let in the network without having been told to. */
int access_check_listen(const struct access_options *options, struct error *error);
/* -EPERM if another site's page may have sent the request. Either header may be NULL. */
int access_check_request(const struct access_options *options, const char *host, const char *origin,
			 struct error *error);
