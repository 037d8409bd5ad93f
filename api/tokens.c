#include "api/tokens.h"

#include <gnutls/crypto.h>
#include <string.h>

#include "base/text.h"

struct token_digest {
	uint8_t sha256[32];
};

static struct token_digest digest_of(const char *token)
{
	struct token_digest digest;

	if (gnutls_hash_fast(GNUTLS_DIG_SHA256, token, strlen(token), digest.sha256))
		abort();
	return digest;
}

static int check_token(const char *token, struct error *error)
{
	for (const char *c = token; *c; c++)
		if (*c <= ' ' || *c > '~')
			return error_set(error, -EINVAL, "a token is one word of ASCII");
	if (strlen(token) < TOKEN_MIN_LENGTH)
		return error_set(
			error, -EINVAL,
			"a token needs at least %d characters; make one with `openssl rand "
			"-hex 24`",
			TOKEN_MIN_LENGTH);
	return 0;
}

int tokens_parse(const void *data, size_t size, struct tokens *out, struct error *error)
{
	AUTO_FREE char *text = text_decode(data, size);
	AUTO_CLEAR(tokens) struct tokens tokens = {};
	size_t number = 1;

	for (char *rest = text, *line; (line = text_next_line(&rest)); number++) {
		line = text_trim(line);
		if (!*line || *line == '#')
			continue;

		int err = check_token(line, error);
		if (err)
			return error_wrap(error, err, "line %zu", number);
		*LIST_ADD(&tokens.digests) = digest_of(line);
	}
	*out = tokens;
	tokens = (struct tokens){};
	return 0;
}

void tokens_clear(struct tokens *tokens)
{
	free(tokens->digests.items);
	*tokens = (struct tokens){};
}

bool tokens_have(const struct tokens *tokens, const char *token)
{
	struct token_digest offered = digest_of(token);
	bool found = false;

	LIST_EACH(digest, &tokens->digests)
		found |= !gnutls_memcmp(digest, &offered, sizeof(offered));
	return found;
}
