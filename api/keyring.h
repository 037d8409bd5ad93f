/* The tokens and certificates that are in force, read again from their files while serving. */
#pragma once

#include "api/access.h"
#include "api/tls.h"

#define KEYRING_RELOAD_INTERVAL_S 5

struct keyring;

/* options must outlive the keyring, which any thread may use. */
int keyring_new(const struct access_options *options, struct keyring **out, struct error *error);
void keyring_free(struct keyring *keyring);
DEFINE_AUTO(keyring, struct keyring, keyring_free)

/* Whether keyring_new would succeed. Logs nothing. */
int keyring_check_files(const struct access_options *options, struct error *error);

/* Takes up the files that have changed, and logs it. A bad file leaves what it had in force. */
void keyring_reload(struct keyring *keyring);
/* Whether the latest reload met a bad file. */
bool keyring_is_stale(struct keyring *keyring);
/* A reference for the caller to release; NULL without TLS. */
struct tls *keyring_tls(struct keyring *keyring);

/*
 * Whether a client may act in this role: -EACCES if it is not known, -EPERM if it is known but
 * lacks the right. token and session are NULL if it has none.
 */
int keyring_check(struct keyring *keyring, enum role role, const char *token,
		  gnutls_session_t session, struct error *error);
