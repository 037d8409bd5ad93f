/*
 * Compares each host with itself. Hosts have habits (a request mix, a kind of CPU), so sides made
 * of different hosts differ without any change, and one odd host moves a small fleet's mean.
 */
#pragma once

#include "detector/shift/design.h"

struct pairing;

/* Reads the panel's function sums only once they are needed. design must outlive it. */
struct pairing *pairing_new(const struct design *design, struct panel_reader reader);
void pairing_free(struct pairing *pairing);

/* The subject's share that the after side's hosts had before, over the before side's own. */
double pairing_habit(struct pairing *pairing, const struct subject *subject);

/* What the difference in hosts adds to the uncertainty of a relative change. */
struct pairing_doubt {
	double variance;  /* from hosts that were not seen before */
	double of_habits; /* from estimating habits, over the variance of a cell of one sample */
};

/* Sets factors[cell] to how the habits of the cell's hosts scale the subject's share. */
struct pairing_doubt pairing_adjust(struct pairing *pairing, const struct subject *subject,
				    double *factors);

struct host_agreement {
	size_t hosts;  /* on the after side */
	double change; /* of share: the mean over those hosts, each against itself */
	double error;  /* of that mean, from how the hosts differ */
	double pooled; /* the change over the same time when hosts are not told apart */
};

/* scale is what the bulk's share was multiplied by. */
struct host_agreement pairing_agreement(struct pairing *pairing, const struct subject *subject,
					double scale);
