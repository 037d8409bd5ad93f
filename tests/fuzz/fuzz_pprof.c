#include "profile/pprof.h"
#include "schema/wire.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	AUTO(profile) struct profile *profile = profile_new();
	AUTO_CLEAR(buf) struct buf encoded = {};
	uint32_t module = profile_add_module(profile, "/srv/shop", "0123456789abcdef");
	uint32_t text = strtab_add(&profile->strings, "shop");
	uint32_t group = profile_add_group(profile, &(struct profile_group){ text, text, text });
	uint32_t stack[] = {
		profile_add_named_frame(profile, "main"),
		profile_add_frame(profile, &(struct profile_frame){ 0x1234, 0x1200, module }),
		profile_add_frame(profile, &(struct profile_frame){ .name = text, .flags = 1 }),
	};

	profile->host = text;
	profile->window_id.bytes[0] = 1;
	profile->start_ns = profile->duration_ns = profile->period_ns = 1000000;
	profile_count(profile, WIRE_COUNTER_LOST, 2);
	for (size_t depth = 1; depth <= ARRAY_SIZE(stack); depth++)
		profile_add_sample(profile, group, stack, depth, depth, 1000000 * depth);
	pprof_encode(profile, &encoded);
	fuzz_add(encoded.data, encoded.size);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(profile) struct profile *profile = NULL;

	if (!pprof_decode(data, size, 10000000, &profile, &(struct error){}))
		fuzz_check_profile(profile);
}
