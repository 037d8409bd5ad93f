/*
 * A local bare copy of a remote repository. git itself fetches it, so that the user's ssh keys,
 * proxies and credential helpers apply, and so that a stalled transfer can be killed.
 */
#pragma once

#include "base/mem.h"
#include "detector/source/remote.h"

struct mirror;

/* Creates an empty mirror if there is none; does not touch the network. */
int mirror_open(const char *url, const char *cache_dir, struct mirror **out, struct error *error);
void mirror_free(struct mirror *mirror);
DEFINE_AUTO(mirror, struct mirror, mirror_free)

const char *mirror_path(const struct mirror *mirror);
/* Without credentials, which only a private file in the mirror keeps. */
const char *mirror_url(const struct mirror *mirror);

/* Fetches every branch and tag, unless that was just tried, in which case its result stands. */
int mirror_update(struct mirror *mirror, struct error *error);
/* Asks for one commit that no branch or tag reaches, such as a pull request's, and keeps it. */
int mirror_fetch_commit(struct mirror *mirror, const char *hash, struct error *error);
/* Whether the URL came with credentials, which the next fetch tries and then keeps. */
bool mirror_has_new_credentials(const struct mirror *mirror);
