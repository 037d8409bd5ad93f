/* What jansson lacks for our output. None of these returns NULL. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/mem.h"

DEFINE_AUTO(json, json_t, json_decref)

/* null for NULL; bytes that are not UTF-8 are repaired rather than refused. */
json_t *json_text(const char *text);
/* For a text where "" means "none". */
static inline json_t *json_text_or_null(const char *text)
{
	return json_text(text && *text ? text : NULL);
}
/* null unless finite. */
json_t *json_measure(double value);
/* RFC 3339 in UTC. */
json_t *json_time(int64_t time);
/* For a time where 0 means "never". */
static inline json_t *json_time_or_null(int64_t time)
{
	return time ? json_time(time) : json_null();
}
/* 16 hexadecimal digits, since many readers turn a 64-bit integer into a float. */
json_t *json_id(uint64_t id);

/* A member's value; NULL or NAN if it is absent or of another type. */
const char *json_get_text(const json_t *object, const char *key);
double json_get_measure(const json_t *object, const char *key);
/* Likewise, with 0. */
int64_t json_get_integer(const json_t *object, const char *key);
bool json_has_text(const json_t *object, const char *key, const char *text);
