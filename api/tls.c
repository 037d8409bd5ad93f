#include "api/tls.h"

#include <gnutls/x509.h>
#include <stdatomic.h>

#include "base/text.h"

/* The longest chain that GnuTLS verifies. */
#define MAX_CHAIN 16

struct tls {
	atomic_uint references;
	gnutls_certificate_credentials_t credentials;
	bool asks_clients;
	int64_t expiry;
};

struct chain {
	gnutls_x509_crt_t certificates[MAX_CHAIN];
	unsigned count;
};

static void chain_clear(struct chain *chain)
{
	while (chain->count)
		gnutls_x509_crt_deinit(chain->certificates[--chain->count]);
}

static bool chain_add(struct chain *chain, const gnutls_datum_t *der)
{
	return chain->count < MAX_CHAIN &&
	       !gnutls_x509_crt_init(&chain->certificates[chain->count]) &&
	       !gnutls_x509_crt_import(chain->certificates[chain->count++], der,
				       GNUTLS_X509_FMT_DER);
}

static gnutls_datum_t datum_of(const struct buf *bytes)
{
	return (gnutls_datum_t){ bytes->data ?: (unsigned char *)"", (unsigned)bytes->size };
}

static int load_identity(struct tls *tls, gnutls_datum_t pem, gnutls_datum_t key,
			 struct error *error)
{
	AUTO_CLEAR(chain) struct chain chain = {};
	gnutls_datum_t der;
	int code = gnutls_certificate_set_x509_key_mem(tls->credentials, &pem, &key,
						       GNUTLS_X509_FMT_PEM);

	if (code == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
		return error_set(error, -EINVAL, "--tls-key is not the key of --tls-cert");
	if (code < 0 || gnutls_certificate_get_crt_raw(tls->credentials, 0, 0, &der) ||
	    !chain_add(&chain, &der))
		return error_set(
			error, -EINVAL,
			"--tls-cert and --tls-key must hold a certificate and its key in PEM, "
			"without a passphrase: %s",
			gnutls_strerror(code));
	tls->expiry = gnutls_x509_crt_get_expiration_time(chain.certificates[0]);
	return 0;
}

int tls_new(const struct buf *chain, const struct buf *key, const struct buf *client_ca,
	    struct tls **out, struct error *error)
{
	AUTO(tls) struct tls *tls = xcalloc(1, sizeof(*tls));

	tls->references = 1;
	tls->asks_clients = client_ca;
	if (gnutls_certificate_allocate_credentials(&tls->credentials))
		abort();

	int err = load_identity(tls, datum_of(chain), datum_of(key), error);
	if (err)
		return err;
	if (client_ca) {
		gnutls_datum_t pem = datum_of(client_ca);

		if (gnutls_certificate_set_x509_trust_mem(tls->credentials, &pem,
							  GNUTLS_X509_FMT_PEM) <= 0)
			return error_set(error, -EINVAL,
					 "--tls-client-ca holds no certificate in PEM");
	}
	*out = MOVE(tls);
	return 0;
}

struct tls *tls_hold(struct tls *tls)
{
	tls->references++;
	return tls;
}

void tls_release(struct tls *tls)
{
	if (--tls->references)
		return;
	gnutls_certificate_free_credentials(tls->credentials);
	free(tls);
}

int64_t tls_expiry(const struct tls *tls)
{
	return tls->expiry;
}

/* A certificate is asked for but not demanded, so that a client without one can be told why. */
void tls_attach(struct tls *tls, gnutls_session_t session)
{
	gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials);
	gnutls_certificate_server_set_request(session, tls->asks_clients ? GNUTLS_CERT_REQUEST :
									   GNUTLS_CERT_IGNORE);
}

static int explain_distrust(unsigned status, struct error *error)
{
	gnutls_datum_t text = {};

	gnutls_certificate_verification_status_print(status, GNUTLS_CRT_X509, &text, 0);
	error_format(error, "the client certificate is not accepted. %s",
		     text.data ? text_trim((char *)text.data) : "");
	gnutls_free(text.data);
	return -EACCES;
}

int tls_check_client(struct tls *tls, gnutls_session_t session, struct error *error)
{
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT };
	AUTO_CLEAR(chain) struct chain chain = {};
	gnutls_x509_trust_list_t authorities;
	unsigned count = 0, status = 0;
	const gnutls_datum_t *presented = gnutls_certificate_get_peers(session, &count);

	if (!presented || !count)
		return error_set(error, -EACCES,
				 "a client certificate from this collector's authority is required "
				 "(--tls-cert and --tls-key)");
	for (unsigned i = 0; i < count; i++)
		if (!chain_add(&chain, &presented[i]))
			return error_set(error, -EACCES, "the client certificate cannot be read");
	gnutls_certificate_get_trust_list(tls->credentials, &authorities);
	if (gnutls_x509_trust_list_verify_crt2(authorities, chain.certificates, chain.count,
					       &purpose, 1, 0, &status, NULL))
		status |= GNUTLS_CERT_INVALID;
	return status ? explain_distrust(status, error) : 0;
}
