/* The secrets that open one role, from a file with one on each line. All zeros is none. */
#pragma once

#include "base/error.h"
#include "base/mem.h"

/* 128 bits in hexadecimal take 32; anything much shorter could be guessed. */
#define TOKEN_MIN_LENGTH 16

struct tokens {
	LIST(struct token_digest) digests;
};

/* Blank lines and lines that start with # are passed over. An error never repeats a token. */
int tokens_parse(const void *data, size_t size, struct tokens *out, struct error *error);
void tokens_clear(struct tokens *tokens);
/* The time that this takes says nothing about the tokens. */
bool tokens_have(const struct tokens *tokens, const char *token);
