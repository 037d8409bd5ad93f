/*
 * One reading of the collector's certificate, key and client authorities. A connection keeps the
 * one that it began with, so a new one can take over at any time.
 */
#pragma once

#include <gnutls/gnutls.h>

#include "base/buf.h"
#include "base/error.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct tls;

/* Each is PEM. client_ca is NULL if clients are not asked for certificates. */
int tls_new(const struct buf *chain, const struct buf *key, const struct buf *client_ca,
	    struct tls **out, struct error *error);
/* References may be taken and released on any thread. Returns tls. */
struct tls *tls_hold(struct tls *tls);
void tls_release(struct tls *tls);
DEFINE_AUTO(tls, struct tls, tls_release)

/* When the certificate expires, in Unix seconds. */
int64_t tls_expiry(const struct tls *tls);
/* Call it before the handshake, and hold tls for as long as the session is in use. */
void tls_attach(struct tls *tls, gnutls_session_t session);
/* -EACCES unless the client's certificate is good now, by tls's authorities. */
int tls_check_client(struct tls *tls, gnutls_session_t session, struct error *error);
