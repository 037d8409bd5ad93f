/* The HTML around the page's script, which is the same for the served page and for a report. */
#pragma once

#include "base/buf.h"

#define HTML_TYPE "text/html; charset=utf-8"
/* What every Content-Security-Policy of the page has. The script cannot turn text into markup. */
#define POLICY_BASE                                                                \
	"default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

/* `head` and `scripts` are markup. */
void document_write(const char *head, const char *scripts, struct buf *out);
