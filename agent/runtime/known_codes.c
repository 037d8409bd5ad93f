#include "agent/runtime/known_codes.h"

#include "base/clock.h"
#include "base/text.h"

#define PROBATION_NS (2 * NS_PER_S)
#define CHECK_INTERVAL_NS (60 * NS_PER_S)
/* Samples of different CPUs reach the ring slightly out of order. */
#define DISORDER_NS (10 * NS_PER_MS)

struct code {
	struct runtime_function *function;
	int64_t trusted_from_ns;
};

static bool is_from_source_file(const struct runtime_function *function)
{
	return text_ends_with(function->file, ".py") ||
	       text_starts_with(function->file, "<frozen ");
}

void known_codes_note(struct known_codes *codes, struct memo *memo, uint64_t key,
		      struct runtime_function *function, int64_t time_ns)
{
	struct code *code = memo_get(memo, MEMO_PYTHON_CODE, key);
	__u64 *place = &codes->table[key % PYTHON_KNOWN_CODES];

	if (!code && is_from_source_file(function)) {
		code = memo_add(memo, MEMO_PYTHON_CODE, key, sizeof(*code));
		*code = (struct code){ function, time_ns + PROBATION_NS };
	} else if (code && code->function != function) {
		*code = (struct code){ function, INT64_MAX };
		__atomic_store_n(place, 0, __ATOMIC_RELAXED);
	} else if (code && time_ns >= code->trusted_from_ns && !codes->is_paused) {
		__atomic_store_n(place, key, __ATOMIC_RELAXED);
	}
}

struct runtime_function *known_codes_find(const struct memo *memo, uint64_t key)
{
	const struct code *code = memo_get(memo, MEMO_PYTHON_CODE, key);

	return code ? code->function : NULL;
}

static void withdraw(struct known_codes *codes)
{
	for (size_t i = 0; i < PYTHON_KNOWN_CODES; i++)
		__atomic_store_n(&codes->table[i], 0, __ATOMIC_RELAXED);
	codes->withdrawn_ns = clock_monotonic_ns();
}

void known_codes_tend(struct known_codes *codes, int64_t time_ns)
{
	if (time_ns - codes->withdrawn_ns >= CHECK_INTERVAL_NS)
		withdraw(codes);
}

bool known_codes_pause(struct known_codes *codes, int64_t time_ns)
{
	if (!codes->is_paused)
		withdraw(codes);
	codes->is_paused = true;
	return time_ns > codes->withdrawn_ns + DISORDER_NS;
}
