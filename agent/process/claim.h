/* What one source says about a program's service and release. Every input is untrusted. */
#pragma once

#include <stddef.h>

/* Each is NULL, or text that is fit to be a label. */
struct claim {
	char *service, *release, *commit;
};

void claim_clear(struct claim *claim);
/* Printable UTF-8 within LIMIT_LABEL_BYTES, to be freed; NULL if nothing is left of text. */
char *claim_label(const char *text, size_t length);

/* From the NUL-separated variables of /proc/PID/environ. Only a fixed few are looked at. */
void claim_from_environment(const char *variables, size_t size, struct claim *otel,
			    struct claim *datadog);
/* From the section .go.buildinfo, as Go 1.18 and later write it. */
void claim_from_go(const void *section, size_t size, struct claim *out);
/* From the section .note.package. */
void claim_from_package_note(const void *section, size_t size, struct claim *out);
/* The systemd unit or the container that a cgroup's path names, to be freed, or NULL. */
char *claim_unit(const char *cgroup);
char *claim_container(const char *cgroup);
