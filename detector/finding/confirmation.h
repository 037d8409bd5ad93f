/*
 * The commit that a bisection has shown to cause a finding. Like feedback it is a record of its
 * own, {version, confirmed}, so that no pass of the detector can lose it. A later one replaces it.
 */
#pragma once

#include "base/json.h"
#include "store/records.h"

#define CONFIRMATION_VERSION 1

/* Stores `confirmed`, which is the member of that name as users see it. */
int confirmation_write(struct store *store, const json_t *finding, int64_t now, json_t *confirmed,
		       struct error *error);
/* Gives the finding its member `confirmed`, which is null if there is no such record. */
int confirmation_add_to(struct store *store, json_t *finding, struct error *error);
