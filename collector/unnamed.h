/* How much of a service's CPU is spent in functions that have no name, and in which file. */
#pragma once

#include "base/strtab.h"
#include "store/samples.h"

struct unnamed_leaves {
	double share;	    /* of self CPU, estimated from the costliest functions */
	const char *module; /* the file with most of it; "" for code in no file */
	/* Of all CPU, in the stacks of a runtime that wrote no perf map. */
	double node_without_flags, jvm_without_flags;
};

/* module belongs to texts. */
int unnamed_leaves_read(struct store *store, const struct stacks_query *query, struct strtab *texts,
			struct unnamed_leaves *out, struct error *error);
