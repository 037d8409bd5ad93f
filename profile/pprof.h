/* Profiles to and from the pprof encoding, without compression. See schema/wire.h. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "profile/profile.h"

void pprof_encode(const struct profile *profile, struct buf *out);

/*
 * Reads our own windows and other profilers' CPU profiles. Where the file has only sample counts
 * and no period, each sample stands for fallback_period_ns. Returns -EBADMSG if data is not pprof,
 * -EMEDIUMTYPE if it measures something other than CPU, -EPROTONOSUPPORT for a newer wire version
 * and -EFBIG past a limit.
 */
int pprof_decode(const void *data, size_t size, int64_t fallback_period_ns, struct profile **out,
		 struct error *error);
