/* Where people can look at a repository, as GitHub, GitLab, Gitea and Bitbucket lay it out. */
#pragma once

#include "detector/source/repo.h"

#define WEB_ADDRESS_MAX_BYTES 300

/*
 * SCHEME://HOST/PATH for a remote, or NULL if it has no such form. It never has credentials, nor a
 * character that means something in HTML, Markdown or a shell. For the caller to free.
 */
char *web_address_of_remote(const char *location);
/* The same for the repository's URL, or for a clone's `origin`. */
char *web_address_of_repo(const struct repo *repo);
