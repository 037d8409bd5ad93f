/* Encodes closed windows and stores them on a thread of its own, so no disk holds up sampling. */
#pragma once

#include "agent/delivery/destination.h"
#include "agent/metrics.h"
#include "profile/profile.h"

struct writer;

/* Takes over the destination. */
struct writer *writer_new(struct destination *destination, bool sends_binaries,
			  struct metrics *metrics);
/* Hands on what is waiting, closes the destination and frees writer. Returns what closing did. */
bool writer_close(struct writer *writer);

/* With is_new, the destination has changed, so every binary is offered again. */
void writer_reconfigure(struct writer *writer, bool sends_binaries, bool is_new);

/* Takes over the profile. */
void writer_add_window(struct writer *writer, struct profile *profile);
/* Passes the mapped file on, unless its build id has been lately. */
void writer_offer_binary(struct writer *writer, const struct mapping *mapping, struct task task);
