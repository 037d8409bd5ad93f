#include "api/keyring.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "api/tokens.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "schema/limits.h"

/* The token files are numbered by their roles. */
#define SOURCE_TLS ROLE_ANYONE
#define SOURCE_COUNT (SOURCE_TLS + 1)

static const char *const role_names[] = { "ingest", "read", "oncall", "admin" };

/* Files that are taken up together. Each is apart, so that a bad one holds up no revocation. */
struct source {
	uint64_t content; /* a hash of what is in force */
	uint64_t failure; /* a hash of the error that was logged last; 0 if all is well */
};

struct keyring {
	const struct access_options *options;
	pthread_mutex_t reloading; /* guards sources; held while files are read */
	struct source sources[SOURCE_COUNT];
	_Atomic bool is_stale;
	bool is_trial;

	pthread_mutex_t lock; /* guards the rest; never held for long */
	struct tokens tokens[ROLE_ANYONE];
	struct tls *tls;
};

static int read_credential(const char *path, struct buf *bytes, uint64_t *content,
			   struct error *error)
{
	struct stat status;

	if (!path)
		return 0;
	/* A pipe would be empty, or would block, the second time. */
	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return error_set(error, -EINVAL, "%s is not a regular file", path);

	int err = file_read(path, LIMIT_CREDENTIAL_BYTES, bytes, error);
	*content = hash_bytes(buf_text(bytes), bytes->size, *content);
	return err;
}

static int load_tokens(struct keyring *keyring, enum role role, struct error *error)
{
	const char *path = keyring->options->token_files[role];
	struct source *source = &keyring->sources[role];
	AUTO_CLEAR(buf) struct buf bytes = {};
	struct tokens tokens;
	uint64_t content = 0;
	int err = read_credential(path, &bytes, &content, error);

	if (err || content == source->content)
		return err;
	err = tokens_parse(bytes.data, bytes.size, &tokens, error);
	if (err)
		return error_wrap(error, err, "%s", path);
	if (!keyring->is_trial)
		log_write(tokens.digests.count ? LEVEL_INFO : LEVEL_WARNING,
			  "%s tokens in force: %zu", role_names[role], tokens.digests.count);
	pthread_mutex_lock(&keyring->lock);
	tokens_clear(&keyring->tokens[role]);
	keyring->tokens[role] = tokens;
	pthread_mutex_unlock(&keyring->lock);
	source->content = content;
	return 0;
}

static int load_tls(struct keyring *keyring, struct error *error)
{
	const struct access_options *options = keyring->options;
	struct source *source = &keyring->sources[SOURCE_TLS];
	AUTO_CLEAR(buf) struct buf chain = {};
	AUTO_CLEAR(buf) struct buf key = {};
	AUTO_CLEAR(buf) struct buf client_ca = {};
	uint64_t content = 0;
	struct tls *tls;
	int err = read_credential(options->cert_file, &chain, &content, error);

	if (!err)
		err = read_credential(options->key_file, &key, &content, error);
	if (!err)
		err = read_credential(options->client_ca_file, &client_ca, &content, error);
	if (err || content == source->content)
		return err;
	err = tls_new(&chain, &key, options->client_ca_file ? &client_ca : NULL, &tls, error);
	if (err)
		return err;

	char expiry[TIMESTAMP_TEXT_SIZE];
	if (!keyring->is_trial)
		log_write(tls_expiry(tls) > clock_unix_s() ? LEVEL_INFO : LEVEL_WARNING,
			  "the certificate in force is valid until %s",
			  timestamp_format(tls_expiry(tls), expiry));
	pthread_mutex_lock(&keyring->lock);
	AUTO(tls) __attribute__((unused)) struct tls *former = keyring->tls;
	keyring->tls = tls;
	pthread_mutex_unlock(&keyring->lock);
	source->content = content;
	return 0;
}

static int load(struct keyring *keyring, unsigned source, struct error *error)
{
	return source == SOURCE_TLS ? load_tls(keyring, error) :
				      load_tokens(keyring, source, error);
}

static int create(const struct access_options *options, bool is_trial, struct keyring **out,
		  struct error *error)
{
	AUTO(keyring) struct keyring *keyring = xmalloc(sizeof(*keyring));

	*keyring = (struct keyring){ options, PTHREAD_MUTEX_INITIALIZER, .is_trial = is_trial,
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	for (unsigned source = 0; source < SOURCE_COUNT; source++) {
		int err = load(keyring, source, error);

		if (err)
			return err;
	}
	*out = MOVE(keyring);
	return 0;
}

int keyring_new(const struct access_options *options, struct keyring **out, struct error *error)
{
	return create(options, false, out, error);
}

int keyring_check_files(const struct access_options *options, struct error *error)
{
	AUTO(keyring) struct keyring *keyring = NULL;

	return create(options, true, &keyring, error);
}

void keyring_free(struct keyring *keyring)
{
	for (size_t role = 0; role < ARRAY_SIZE(keyring->tokens); role++)
		tokens_clear(&keyring->tokens[role]);
	if (keyring->tls)
		tls_release(keyring->tls);
	free(keyring);
}

void keyring_reload(struct keyring *keyring)
{
	bool is_stale = false;

	pthread_mutex_lock(&keyring->reloading);
	for (unsigned source = 0; source < SOURCE_COUNT; source++) {
		struct error error = {};
		uint64_t failure = load(keyring, source, &error) ? hash_text(error.text, 0) : 0;

		if (failure && failure != keyring->sources[source].failure)
			log_warn("%s; what was read before stays in force", error.text);
		keyring->sources[source].failure = failure;
		is_stale |= failure != 0;
	}
	keyring->is_stale = is_stale;
	pthread_mutex_unlock(&keyring->reloading);
}

bool keyring_is_stale(struct keyring *keyring)
{
	return keyring->is_stale;
}

struct tls *keyring_tls(struct keyring *keyring)
{
	pthread_mutex_lock(&keyring->lock);
	struct tls *tls = keyring->tls ? tls_hold(keyring->tls) : NULL;
	pthread_mutex_unlock(&keyring->lock);
	return tls;
}

/* A bit for each role whose file has the token. */
static unsigned roles_of(struct keyring *keyring, const char *token)
{
	unsigned roles = 0;

	pthread_mutex_lock(&keyring->lock);
	for (unsigned role = 0; role < ROLE_ANYONE; role++)
		roles |= (unsigned)tokens_have(&keyring->tokens[role], token) << role;
	pthread_mutex_unlock(&keyring->lock);
	return roles;
}

static int check_token(struct keyring *keyring, enum role role, const char *token,
		       struct error *error)
{
	const char *const *files = keyring->options->token_files;
	unsigned roles = token ? roles_of(keyring, token) : 0;
	enum role deputy = role == ROLE_READ ? ROLE_ONCALL : role;

	if (roles & (1U << role | 1U << deputy | 1U << ROLE_ADMIN))
		return 0;
	if (!files[role] && !files[deputy] && !files[ROLE_ADMIN])
		return error_set(error, -EPERM,
				 "nobody may do this, since the collector has no --%s-tokens",
				 role_names[role]);
	if (token && !roles)
		return error_set(error, -EACCES, "the token is not known");
	return error_set(error, token ? -EPERM : -EACCES, "this needs %s %s token%s",
			 role == ROLE_READ ? "a" : "an", role_names[role],
			 token ? ", which the one given is not" : "");
}

int keyring_check(struct keyring *keyring, enum role role, const char *token,
		  gnutls_session_t session, struct error *error)
{
	const struct access_options *options = keyring->options;

	if (role == ROLE_ANYONE || !access_is_guarded(options))
		return 0;
	if (options->client_ca_file) {
		/*
		 * On every request, since a connection may outlast an authority or a certificate.
		 */
		AUTO(tls) struct tls *tls = keyring_tls(keyring);

		if (tls_check_client(tls, session, error))
			return -EPERM;
		if (role == ROLE_INGEST && !options->token_files[ROLE_INGEST])
			return 0;
	}
	return check_token(keyring, role, token, error);
}
