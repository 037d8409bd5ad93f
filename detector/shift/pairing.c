#include "detector/shift/pairing.h"

#include <math.h>

#include "base/timestamp.h"
#include "detector/shift/stats.h"

/* Hosts are compared over this long on each side: a whole daily cycle, at a bounded cost. */
#define PAIRING_SPAN_S DAY_S
/* The part of the samples that must come from other hosts before habits are worth reading. */
#define DIFFERENT_HOSTS 0.05
/* A habit seen in few samples is pulled towards the fleet's, as if by this many typical ones. */
#define HABIT_PRIOR_SAMPLES 20.0
/* Assumed where too few hosts show how much hosts differ. */
#define MIN_HOSTS_FOR_SPREAD 4
#define DEFAULT_SPREAD 0.05
/* With this many hosts on both sides, new ones, which may be of another kind, have no say. */
#define MIN_KNOWN_HOSTS 2

struct pairing {
	const struct design *design;
	const struct history *history;
	struct panel_reader reader;
	int8_t *cell_sides; /* the side on which each cell is used for pairing, or -1 */
	uint32_t *columns;  /* of each host cell: 2 * host + side */
	double *samples;    /* of each column */
	double totals[2], panel_totals[2];
	double hosts_after; /* the most that ran it at once, in the panel or not */
	bool hosts_differ;
	double *seconds; /* that each host spent on the after side */
	float *sums;
	uint32_t *places; /* of each column in sums */
	size_t place_count;
};

/* Habits are learnt before the change begins; failing that, from the hosts that run beside it. */
static void choose_cells(struct pairing *pairing)
{
	const struct design *design = pairing->design;
	const struct history_cell *cells = pairing->history->cells.items;
	int64_t last_before = INT64_MIN, first_after = INT64_MAX;

	for (size_t c = 0; c < pairing->history->cells.count; c++) {
		if (design->cells[c].role == ROLE_BEFORE && cells[c].start < design->time)
			last_before = cells[c].time;
		if (design->cells[c].role == ROLE_AFTER)
			first_after = MIN(first_after, cells[c].time);
	}
	if (last_before == INT64_MIN)
		last_before = design->time + PAIRING_SPAN_S - 1;

	for (size_t c = 0; c < pairing->history->cells.count; c++) {
		enum role role = design->cells[c].role;
		int64_t time = cells[c].time;
		int side = -1;

		if (role == ROLE_BEFORE && time <= last_before &&
		    time > last_before - PAIRING_SPAN_S)
			side = BEFORE;
		if (role == ROLE_AFTER && time - first_after < PAIRING_SPAN_S) {
			side = AFTER;
			pairing->hosts_after = MAX(pairing->hosts_after,
						   cells[c].host_seconds /
							   (double)(cells[c].end - cells[c].start));
		}
		pairing->cell_sides[c] = (int8_t)side;
		if (side >= 0)
			pairing->totals[side] += cells[c].samples;
	}
}

static bool hosts_differ(const struct pairing *pairing)
{
	const struct history *history = pairing->history;
	double moved = 0;

	if (!pairing->panel_totals[BEFORE] || !pairing->panel_totals[AFTER])
		return false;
	for (size_t c = 0; c < history->cells.count; c++)
		if (pairing->design->cells[c].role == ROLE_BEFORE &&
		    history->cells.items[c].time > pairing->design->time)
			return true;
	for (size_t host = 0; host < history->host_count; host++)
		moved += fabs(pairing->samples[2 * host + AFTER] / pairing->panel_totals[AFTER] -
			      pairing->samples[2 * host + BEFORE] / pairing->panel_totals[BEFORE]);
	return moved / 2 > DIFFERENT_HOSTS;
}

struct pairing *pairing_new(const struct design *design, struct panel_reader reader)
{
	const struct history *history = design->history;
	struct pairing *pairing = xmalloc(sizeof(*pairing));

	*pairing = (struct pairing){
		.design = design,
		.history = history,
		.reader = reader,
		.cell_sides = xcalloc(history->cells.count, sizeof(int8_t)),
		.columns = xcalloc(history->host_cells.count, sizeof(uint32_t)),
		.samples = xcalloc(2 * history->host_count, sizeof(double)),
		.seconds = xcalloc(history->host_count, sizeof(double)),
	};
	choose_cells(pairing);
	for (size_t i = 0; i < history->host_cells.count; i++) {
		const struct host_cell *part = &history->host_cells.items[i];
		int8_t side = pairing->cell_sides[part->cell];

		pairing->columns[i] = side < 0 ? NO_COLUMN : 2 * part->host + (uint32_t)side;
		if (side < 0)
			continue;
		pairing->samples[pairing->columns[i]] += part->samples;
		pairing->panel_totals[side] += part->samples;
		pairing->seconds[part->host] += side == AFTER ? part->seconds : 0;
	}
	pairing->hosts_differ = hosts_differ(pairing);
	return pairing;
}

void pairing_free(struct pairing *pairing)
{
	free(pairing->cell_sides);
	free(pairing->columns);
	free(pairing->samples);
	free(pairing->seconds);
	free(pairing->sums);
	free(pairing->places);
	free(pairing);
}

/* Columns without samples are left out, since hosts that are replaced leave many behind. */
static void read_sums(struct pairing *pairing)
{
	const struct history *history = pairing->history;
	AUTO_FREE uint32_t *packed = xcalloc(history->host_cells.count, sizeof(*packed));

	pairing->places = xcalloc(2 * history->host_count, sizeof(*pairing->places));
	for (size_t column = 0; column < 2 * history->host_count; column++)
		if (pairing->samples[column])
			pairing->places[column] = (uint32_t)pairing->place_count++;
	for (size_t i = 0; i < history->host_cells.count; i++)
		packed[i] = pairing->columns[i] == NO_COLUMN ? NO_COLUMN :
							       pairing->places[pairing->columns[i]];
	pairing->sums = xcalloc(2 * history->functions.count * pairing->place_count, sizeof(float));
	pairing->reader.read(pairing->reader.context, packed, pairing->place_count, pairing->sums);
}

static double host_count(struct pairing *pairing, const struct subject *subject, size_t host,
			 int side)
{
	double count = 0;

	if (!pairing->samples[2 * host + side])
		return 0;
	if (!pairing->sums)
		read_sums(pairing);
	for (uint32_t i = 0; i < subject->count; i++)
		count += pairing->sums[(2 * (size_t)subject->functions[i] + subject->measure) *
					       pairing->place_count +
				       pairing->places[2 * host + side]];
	return count;
}

static double pooled_share(const struct pairing *pairing, const struct subject *subject, int side)
{
	double count = 0;

	for (size_t c = 0; c < pairing->history->cells.count; c++)
		if (pairing->cell_sides[c] == side)
			count += subject_count(subject, pairing->history, c);
	return pairing->totals[side] ? count / pairing->totals[side] : 0;
}

static double habit_of(double count, double expected)
{
	return (count + HABIT_PRIOR_SAMPLES) / (expected + HABIT_PRIOR_SAMPLES);
}

double pairing_habit(struct pairing *pairing, const struct subject *subject)
{
	if (!pairing->hosts_differ)
		return 1;

	double share = pooled_share(pairing, subject, BEFORE), excess = 0;
	for (size_t host = 0; host < pairing->history->host_count; host++) {
		const double *samples = &pairing->samples[2 * host];

		if (samples[BEFORE] && samples[AFTER])
			excess += samples[AFTER] *
				  (habit_of(host_count(pairing, subject, host, BEFORE),
					    share * samples[BEFORE]) -
				   1);
	}
	return 1 + excess / pairing->totals[AFTER];
}

/* Each host against the fleet at the same times, so that a cycle is not taken for a habit. */
static double learn_habits(struct pairing *pairing, const struct subject *subject, double *habits)
{
	const struct history *history = pairing->history;
	double squares = 0, hosts = 0;

	for (size_t i = 0; i < history->host_cells.count; i++) {
		const struct host_cell *part = &history->host_cells.items[i];

		if (pairing->cell_sides[part->cell] == BEFORE)
			habits[part->host] += part->samples *
					      subject_count(subject, history, part->cell) /
					      history->cells.items[part->cell].samples;
	}
	for (size_t host = 0; host < history->host_count; host++) {
		habits[host] = habit_of(host_count(pairing, subject, host, BEFORE), habits[host]);
		squares += square(log(habits[host]));
		hosts += pairing->samples[2 * host + BEFORE] > 0;
	}

	/* A spread seen in few hosts may be much too small, so it is widened. */
	double spread = hosts > 1 ? squares / (hosts - 1) * (1 + 4 / (hosts - 1)) : 0;
	return hosts < MIN_HOSTS_FOR_SPREAD ? MAX(spread, square(DEFAULT_SPREAD)) : spread;
}

static struct pairing_doubt doubt_from(const struct pairing *pairing, double spread)
{
	double outside = MAX(0, 1 - pairing->panel_totals[AFTER] / pairing->totals[AFTER]);
	double strangers = 0, stranger_squares = 0, before_squares = 0, of_habits = 0;

	for (size_t host = 0; host < pairing->history->host_count; host++) {
		const double *samples = &pairing->samples[2 * host];
		double weight = samples[AFTER] / pairing->totals[AFTER];

		before_squares += square(samples[BEFORE] / pairing->totals[BEFORE]);
		if (samples[BEFORE]) {
			of_habits += square(weight) / samples[BEFORE];
		} else {
			strangers += weight;
			stranger_squares += square(weight);
		}
	}
	return (struct pairing_doubt){
		.variance = spread * (stranger_squares + square(strangers) * before_squares +
				      2 * outside / MAX(pairing->hosts_after, 1)),
		.of_habits = MAX(0, of_habits - 1 / pairing->totals[BEFORE]),
	};
}

struct pairing_doubt pairing_adjust(struct pairing *pairing, const struct subject *subject,
				    double *factors)
{
	const struct history *history = pairing->history;

	for (size_t c = 0; c < history->cells.count; c++)
		factors[c] = 1;
	if (!pairing->hosts_differ)
		return (struct pairing_doubt){};

	AUTO_FREE double *habits = xcalloc(history->host_count, sizeof(*habits));
	double spread = learn_habits(pairing, subject, habits);
	LIST_EACH(part, &history->host_cells)
		factors[part->cell] += (habits[part->host] - 1) * part->samples /
				       history->cells.items[part->cell].samples;
	return doubt_from(pairing, spread);
}

static struct host_agreement agreement_at(struct pairing *pairing, const struct subject *subject,
					  double scale, bool skips_strangers)
{
	double before = pooled_share(pairing, subject, BEFORE), squares = 0;

	struct host_agreement agreement = {
		.pooled = pooled_share(pairing, subject, AFTER) / scale - before,
	};
	AUTO_FREE struct weighted *changes = xcalloc(pairing->history->host_count,
						     sizeof(*changes));

	for (size_t host = 0; host < pairing->history->host_count; host++) {
		const double *samples = &pairing->samples[2 * host];
		double own = samples[BEFORE] ?
				     host_count(pairing, subject, host, BEFORE) / samples[BEFORE] :
				     before;

		if (!samples[AFTER] || (skips_strangers && !samples[BEFORE]))
			continue;
		struct weighted *change = &changes[agreement.hosts++];
		change->value = host_count(pairing, subject, host, AFTER) / samples[AFTER] / scale -
				own;
		/* An odd host that burns more CPU must not get more of a say for it. */
		change->weight = pairing->seconds[host];
	}

	double total = 0;
	for (size_t i = 0; i < agreement.hosts; i++)
		total += changes[i].weight;
	for (size_t i = 0; i < agreement.hosts; i++)
		agreement.change += changes[i].weight / total * changes[i].value;
	for (size_t i = 0; i < agreement.hosts && agreement.hosts > 1; i++) {
		double weight = changes[i].weight / total;

		squares += square(weight * (changes[i].value - agreement.change)) / (1 - weight);
	}
	agreement.error = sqrt(squares);
	return agreement;
}

struct host_agreement pairing_agreement(struct pairing *pairing, const struct subject *subject,
					double scale)
{
	size_t known = 0, strangers = 0;

	for (size_t host = 0; host < pairing->history->host_count; host++) {
		known += pairing->samples[2 * host + AFTER] && pairing->samples[2 * host + BEFORE];
		strangers += pairing->samples[2 * host + AFTER] &&
			     !pairing->samples[2 * host + BEFORE];
	}
	if (!strangers || known < MIN_KNOWN_HOSTS)
		return agreement_at(pairing, subject, scale, false);

	/* The bulk's move may be the strangers' doing too. */
	struct host_agreement scaled = agreement_at(pairing, subject, scale, true);
	struct host_agreement plain = agreement_at(pairing, subject, 1, true);
	plain.pooled = scaled.pooled;
	return fabs(plain.change) < fabs(scaled.change) ? plain : scaled;
}
