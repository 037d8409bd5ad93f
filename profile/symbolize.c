#include "profile/symbolize.h"

#include "profile/naming.h"
#include "schema/wire.h"

struct symbolizer {
	const struct profile *in;
	struct profile *out;
	struct naming *naming;
	uint32_t *modules; /* by profile_frame.module; 0 until it is needed */
	struct idmap frames_by_step;
	LIST(uint32_t) stack;
};

static void symbolizer_clear(struct symbolizer *s)
{
	naming_cleanup(&s->naming);
	profile_free(s->out);
	free(s->modules);
	idmap_clear(&s->frames_by_step);
	free(s->stack.items);
}

static uint32_t add_text(struct symbolizer *s, const char *text)
{
	return strtab_add(&s->out->strings, text);
}

static uint32_t copy_text(struct symbolizer *s, uint32_t string)
{
	return add_text(s, profile_text(s->in, string));
}

static uint32_t copy_module(struct symbolizer *s, uint32_t module)
{
	if (module && !s->modules[module]) {
		const struct profile_module *old = &s->in->modules.items[module - 1];

		s->modules[module] = profile_add_module(s->out, profile_text(s->in, old->path),
							profile_text(s->in, old->build_id));
	}
	return s->modules[module];
}

static uint32_t frame_of(struct symbolizer *s, const struct naming_step *step)
{
	uint64_t key = (uint64_t)step->number << 32 | (uint32_t)step->module << 4 |
		       (uint32_t)step->flags << 1 | step->is_in_table;
	uint32_t known = idmap_get(&s->frames_by_step, key);

	if (known != IDMAP_NONE)
		return known;
	struct function function = naming_function(s->naming, step);
	struct profile_frame frame = { .module = copy_module(s, step->module),
				       .line = function.line,
				       .flags = step->flags };

	frame.name = add_text(s, function.name);
	frame.variant = add_text(s, function.variant);
	frame.file = add_text(s, function.file);
	return idmap_add(&s->frames_by_step, key, profile_add_frame(s->out, &frame));
}

static void copy_sample(struct symbolizer *s, const struct profile_sample *sample)
{
	size_t depth;
	const struct naming_step *steps = naming_stack(s->naming, sample, &depth);

	s->stack.count = 0;
	for (size_t i = 0; i < depth; i++)
		*LIST_ADD(&s->stack) = frame_of(s, &steps[i]);
	profile_add_sample(s->out, sample->group, s->stack.items, depth, sample->count,
			   sample->cpu_ns);
}

/* Groups are distinct and are added in order, so they keep their numbers. */
static void copy_header(struct symbolizer *s)
{
	s->out->window_id = s->in->window_id;
	s->out->host = copy_text(s, s->in->host);
	s->out->start_ns = s->in->start_ns;
	s->out->duration_ns = s->in->duration_ns;
	s->out->period_ns = s->in->period_ns;
	LIST_EACH(old, &s->in->groups) {
		struct profile_group group = { copy_text(s, old->service),
					       copy_text(s, old->release),
					       copy_text(s, old->source),
					       copy_text(s, old->build_id),
					       copy_text(s, old->commit) };

		profile_add_group(s->out, &group);
	}
	LIST_EACH(counter, &s->in->counters)
		profile_count(s->out, profile_text(s->in, counter->name), counter->value);
}

/* Readers of pprof take the first module for the program, so that is the busiest group's. */
static void copy_main_module(struct symbolizer *s)
{
	AUTO_FREE uint64_t *cpu_ns = xcalloc(s->in->groups.count + 1, sizeof(*cpu_ns));
	uint32_t busiest = 0;

	LIST_EACH(sample, &s->in->samples) {
		cpu_ns[sample->group] += sample->cpu_ns;
		busiest = cpu_ns[sample->group] > cpu_ns[busiest] ? sample->group : busiest;
	}
	for (uint32_t m = 0; busiest < s->in->groups.count && m < s->in->modules.count; m++) {
		uint32_t build_id = s->in->modules.items[m].build_id;

		if (build_id && build_id == s->in->groups.items[busiest].build_id)
			copy_module(s, m + 1);
	}
}

int symbolize(const struct profile *in, struct table_source *source, struct profile **out,
	      struct error *error)
{
	AUTO_CLEAR(symbolizer)
	struct symbolizer s = { in, profile_new(),
				.modules = xcalloc(in->modules.count + 1, sizeof(uint32_t)) };
	int err = naming_new(in, source, &s.naming, error);

	if (err)
		return err;
	copy_header(&s);
	copy_main_module(&s);
	LIST_EACH(sample, &in->samples)
		copy_sample(&s, sample);
	if (s.naming->truncated)
		profile_count(s.out, WIRE_COUNTER_TRUNCATED, s.naming->truncated);
	if (s.naming->unnamed)
		profile_count(s.out, WIRE_COUNTER_UNNAMED, s.naming->unnamed);
	*out = MOVE(s.out);
	return 0;
}
