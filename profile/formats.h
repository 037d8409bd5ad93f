/* Reads a profile of any known format, which is told by content: names are no guide. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* What Pyroscope and Go assume, and within 1% of the 99 Hz usual with perf. */
#define FORMAT_ASSUMED_HZ 100

enum profile_format { FORMAT_PPROF, FORMAT_FOLDED, FORMAT_PERF_SCRIPT };

struct format_options {
	size_t max_bytes;  /* once expanded */
	int64_t period_ns; /* where the file does not state one; 0 assumes FORMAT_ASSUMED_HZ */
	int64_t unit_ns;   /* of the counts of folded stacks, if they are times; 0 for samples */
};

/* What was learnt about the file on the way. */
struct format_facts {
	enum profile_format format;
	bool is_rate_assumed;
};

/*
 * data is pprof, folded stacks or `perf script` text; plain, gzip or zstd. Idle samples are
 * dropped, and names are left as they are. Returns -EBADMSG, -EMEDIUMTYPE if it measures something
 * other than CPU, -EPROTONOSUPPORT for a newer wire version, -EOVERFLOW if the counts
 * are beyond belief, or -EFBIG past another limit.
 */
int format_read(const void *data, size_t size, const struct format_options *options,
		struct profile **out, struct format_facts *facts, struct error *error);
/* What format_read does about idle samples, for a caller that has renamed frames since. */
void format_drop_idle(struct profile *profile);
