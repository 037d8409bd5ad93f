/*
 * Findings and gate verdicts as text. Members may be missing, since they may come from another
 * version.
 */
#pragma once

#include "base/json.h"

void print_findings(const json_t *findings);
void print_finding(const json_t *finding);
/* One line: the finding and what has been said of it. */
void print_feedback(const json_t *finding);

#define CHANGE_TEXT_SIZE 96

/* The member `key` in percentage points, followed by its interval. Returns out. */
char *format_change(const json_t *object, const char *key, char out[CHANGE_TEXT_SIZE]);
