#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"

json_t *json_text(const char *text)
{
	AUTO_CLEAR(buf) struct buf repaired = {};

	if (!text)
		return json_null();
	text_add_utf8(&repaired, text, strlen(text));
	return json_string_nocheck(buf_text(&repaired));
}

json_t *json_measure(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_time(int64_t time)
{
	char text[TIMESTAMP_TEXT_SIZE];

	return json_string(timestamp_format(time, text));
}

json_t *json_id(uint64_t id)
{
	return json_sprintf("%016" PRIx64, id);
}

const char *json_get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

double json_get_measure(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool json_has_text(const json_t *object, const char *key, const char *text)
{
	const char *value = json_get_text(object, key);

	return value && !strcmp(value, text);
}
