#include "detector/predict/production.h"

#include "detector/source/join.h"
#include "detector/source/side.h"

struct sampled {
	struct function function;
	double gcpu;
	uint32_t namesake; /* the next with its join key, or IDMAP_NONE */
};

struct production {
	json_t *top;
	LIST(struct sampled) functions;
	struct idmap first_by_key;
};

struct production *production_new(json_t *top)
{
	struct production *production = xcalloc(1, sizeof(*production));

	production->top = json_incref(top);
	for (uint32_t i = 0; i < json_array_size(top); i++) {
		const json_t *row = json_array_get(top, i);
		struct sampled *sampled = LIST_ADD(&production->functions);

		*sampled = (struct sampled){
			{ 0, json_get_text(row, "function") ?: "",
			  json_get_text(row, "variant") ?: "", json_get_text(row, "file") ?: "",
			  json_get_text(row, "module") ?: "" },
			json_number_value(json_object_get(row, "gcpu")),
			IDMAP_NONE,
		};

		uint32_t first = idmap_add(&production->first_by_key,
					   join_key(sampled->function.name), i);
		if (first != i) {
			sampled->namesake = production->functions.items[first].namesake;
			production->functions.items[first].namesake = i;
		}
	}
	return production;
}

void production_free(struct production *production)
{
	json_decref(production->top);
	free(production->functions.items);
	idmap_clear(&production->first_by_key);
	free(production);
}

static const struct sampled *sampled_at(const struct production *production, uint32_t position)
{
	return position == IDMAP_NONE ? NULL : &production->functions.items[position];
}

static const struct sampled *first_named(const struct production *production, const char *name)
{
	return sampled_at(production, idmap_get(&production->first_by_key, join_key(name)));
}

double production_gcpu(const struct production *production, const struct function_change *change)
{
	const struct function_version *version = &change->before;
	double gcpu = 0;
	int best = 1;

	for (const struct sampled *sampled =
		     version->name ? first_named(production, version->name) : NULL;
	     sampled; sampled = sampled_at(production, sampled->namesake)) {
		int score = join_score(&sampled->function, version);

		if (score >= best)
			gcpu = sampled->gcpu + (score == best ? gcpu : 0);
		best = MAX(best, score);
	}
	return gcpu;
}

/* A call names only its callee's last part, so the costliest function of that name is taken. */
static double callee_gcpu(const struct production *production, const char *name)
{
	double most = 0;

	for (const struct sampled *sampled = first_named(production, name); sampled;
	     sampled = sampled_at(production, sampled->namesake))
		most = MAX(most, sampled->gcpu);
	return most;
}

double production_new_callees_gcpu(const struct production *production,
				   const struct shape shapes[2])
{
	const char *last = NULL;
	double total = 0;

	LIST_EACH(call, &shapes[AFTER].calls) {
		if (call->name != last && !shape_calls(&shapes[BEFORE], call->name))
			total += callee_gcpu(production, call->name);
		last = call->name;
	}
	return total;
}
