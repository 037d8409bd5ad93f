/* The costliest functions, and one function over time. The store has sums; these are the ratios. */
#pragma once

#include "store/catalog.h"

struct selection {
	const char *service, *release; /* NULL for all */
	int64_t from, to;	       /* the steps that start in [from, to) */
};

/* Without a service in the selection, a share is of the services in which the function ran. */
struct measures {
	double share, self_share;
	double gcpu;	  /* of all services and releases in the same time */
	double cores;	  /* over the time for which the selection has samples */
	uint64_t samples; /* those with the function on the stack, estimated from its CPU */
};

enum top_order { TOP_BY_INCLUSIVE, TOP_BY_SELF };

/* measures[i] belongs to functions.items[i]. All zeros is empty. */
struct top {
	struct function_list functions;
	struct measures *measures;
};

/* At most `limit` functions, the costliest first. */
int query_top(struct store *store, const struct selection *selection, enum top_order order,
	      size_t limit, struct top *out, struct error *error);
void top_clear(struct top *top);

struct series_point {
	int64_t time; /* the start of its step */
	struct measures measures;
};

struct series {
	struct series_point *items;
	size_t count, capacity;
};

/*
 * Appends the functions of that name, as it is written or once normalised: several if they are
 * overloads or static functions of different files. -ENOENT, naming similar ones, if none.
 */
int query_functions(struct store *store, const char *name, struct function_list *out,
		    struct error *error);
/*
 * The sum of the functions, with a point for each step in which the selection has samples, in
 * order. step_s is 0 for the base step; -EINVAL unless it is a multiple of that.
 */
int query_series(struct store *store, const struct selection *selection,
		 const struct function_list *functions, int64_t step_s, struct series *out,
		 struct error *error);
void series_clear(struct series *series);
