/* The parameters that choose samples by service, release and time, and measures as JSON. */
#pragma once

#include "api/question.h"
#include "collector/query.h"

/* Fills a struct selection. */
extern const struct setting selection_settings[];

struct selection_pair {
	struct selection baseline, candidate;
};

/* Fills a struct selection_pair, whose service is left in the candidate. */
extern const struct setting pair_settings[];

/* Gives each side the service and a missing end. -EINVAL if one has neither release nor time. */
int selection_pair_complete(struct selection_pair *pair, struct error *error);
/* Gives a missing end its value. -EINVAL if the range is empty. */
int selection_complete(struct selection *selection, struct error *error);
/*
 * Returns -ENOENT, saying why the selection has no samples and what there is, or a store's error.
 */
int selection_explain_empty(const struct selection *selection, struct store *store,
			    struct error *error);
/* The same as the note of an empty answer, so that only a store's error is returned. */
int selection_note_empty(const struct selection *selection, struct store *store,
			 struct answer *answer, struct error *error);

/* Adds the members that say which function this is. */
void function_to_json(const struct function *function, json_t *object);
void measures_to_json(const struct measures *measures, json_t *object);
json_t *series_to_json(const struct series *series);
