/*
 * To test a point, a gambler bets on each value that it lies above it, and wins or loses in
 * proportion to the distance, up to a cap. If the values are symmetric about the point the game is
 * fair, so by Ville's inequality the wealth ever reaches 1/p with probability at most p. The
 * interval is the points at which neither this gambler nor the opposite one is that rich.
 *
 * The cap is what makes a burst harmless. The best cap and stake depend on the noise, so the
 * capital is split over several of each.
 */
#include "detector/experiment/sequence.h"

#include <float.h>
#include <math.h>

#include "base/mem.h"
#include "detector/shift/stats.h"

static const double stakes[] = { 0.95, 0.6, 0.3, 0.12 };
static const double relative_caps[] = { 0.001, 0.004, 0.016, 0.064, 0.25, 1 };
/* So small that only the sign counts. */
static const double sign_cap[] = { DBL_MIN };

/* The product of this many factors can neither overflow nor vanish. */
#define FACTORS_AT_ONCE 128
#define SEARCH_STEPS 36
#define STUDENT_MIN_COUNT 3

struct game {
	const double *values;
	size_t count;
	const double *caps;
	size_t cap_count;
	double direction; /* 1 bets on "above", -1 on "below" */
};

/* The sum over the stakes, each starting from 1. */
static double wealth_with_cap(const struct game *game, double point, double cap)
{
	double logs[ARRAY_SIZE(stakes)] = {}, sum = 0, gain = game->direction / cap;

	for (size_t first = 0; first < game->count; first += FACTORS_AT_ONCE) {
		double products[] = { [0 ... ARRAY_SIZE(stakes) - 1] = 1 };

		for (size_t i = first; i < MIN(first + FACTORS_AT_ONCE, game->count); i++) {
			double score = (game->values[i] - point) * gain;

			score = MAX(-1, MIN(score, 1));
			for (size_t s = 0; s < ARRAY_SIZE(stakes); s++)
				products[s] *= 1 + stakes[s] * score;
		}
		for (size_t s = 0; s < ARRAY_SIZE(stakes); s++)
			logs[s] += log(products[s]);
	}
	for (size_t s = 0; s < ARRAY_SIZE(stakes); s++)
		sum += exp(logs[s]);
	return sum;
}

static bool rules_out(const struct game *game, double point, double error_rate)
{
	size_t gamblers = game->cap_count * ARRAY_SIZE(stakes);
	double wealth = 0;

	for (size_t c = 0; c < game->cap_count; c++)
		wealth += wealth_with_cap(game, point, game->caps[c]);
	return wealth * error_rate >= (double)gamblers;
}

/* The wealth only falls as the point moves from `outside` to `inside`. */
static double find_end(const struct game *game, double outside, double inside, double error_rate)
{
	if (!rules_out(game, outside, error_rate))
		return -game->direction * INFINITY;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = (outside + inside) / 2;

		*(rules_out(game, middle, error_rate) ? &outside : &inside) = middle;
	}
	return outside;
}

static struct interval play(struct game game, double error_rate)
{
	double least = INFINITY, most = -INFINITY;

	if (!game.count)
		return (struct interval){ -INFINITY, INFINITY };
	for (size_t i = 0; i < game.count; i++) {
		least = MIN(least, game.values[i]);
		most = MAX(most, game.values[i]);
	}

	double margin = game.caps[game.cap_count - 1] + 1e-6 * MAX(fabs(least), fabs(most));
	game.direction = 1;
	double low = find_end(&game, least - margin, most, error_rate / 2);
	game.direction = -1;
	double high = find_end(&game, most + margin, least, error_rate / 2);
	return (struct interval){ low, high };
}

struct interval sequence_centre(const double *values, size_t count, double error_rate)
{
	return play((struct game){ values, count, relative_caps, ARRAY_SIZE(relative_caps) },
		    error_rate);
}

struct interval sequence_median(const double *values, size_t count, double error_rate)
{
	return play((struct game){ values, count, sign_cap, 1 }, error_rate);
}

static double student_point(double tail, double df)
{
	double low = 0, high = 1000;

	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = (low + high) / 2;

		*(student_tail(middle, df) > tail ? &low : &high) = middle;
	}
	return high;
}

struct interval student_interval(const double *values, size_t count, double error_rate)
{
	double n = (double)count, mean = 0, squares = 0;

	if (count < STUDENT_MIN_COUNT)
		return (struct interval){ -INFINITY, INFINITY };
	for (size_t i = 0; i < count; i++)
		mean += values[i] / n;
	for (size_t i = 0; i < count; i++)
		squares += square(values[i] - mean);

	double reach = student_point(error_rate / 2, n - 1) * sqrt(squares / (n - 1) / n);
	return (struct interval){ mean - reach, mean + reach };
}
