/* A history, read from the store, with what is read only on demand: names and the panel's sums. */
#pragma once

#include "detector/history/calendar.h"
#include "detector/shift/history.h"

struct loaded;

/* calendar must outlive the result. */
int loaded_new(struct store *store, const struct calendar *calendar, int64_t from, int64_t to,
	       int64_t warm_up_s, struct loaded **out, struct error *error);
void loaded_free(struct loaded *loaded);
DEFINE_AUTO(loaded, struct loaded, loaded_free)

const struct history *loaded_history(const struct loaded *loaded);
struct panel_reader loaded_panel(struct loaded *loaded);
/* The first failure of the panel reader. Whatever was worked out since then is void. */
int loaded_check(const struct loaded *loaded, struct error *error);
/* One for each function of the history, in its order. They live as long as loaded. */
int loaded_functions(struct loaded *loaded, const struct function **out, struct error *error);
