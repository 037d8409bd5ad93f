/* A report: the page's script, its styles and its data in one HTML file that fetches nothing. */
#pragma once

#include <stdio.h>

#include "api/page/document.h"
#include "base/json.h"

#define HTML_REPORT_VERSION 1

/*
 * `kind` picks the view in web/report.tsx that shows `content`. Any view can hand what
 * flame_to_json makes to the flame graph. The caller checks the stream for errors.
 */
void html_report_write(const char *kind, json_t *content, FILE *stream);
