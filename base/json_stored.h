/* Reads documents that jansson wrote, several times as fast as jansson does. */
#pragma once

#include "base/json.h"

/* As json_loads(text, 0, NULL), except that strings may pass which are not UTF-8. */
json_t *json_load_stored(const char *text);
