#include "agent/runtime/runtimes.h"

#include "base/file.h"
#include "base/log.h"

static const struct runtime *const known[] = { &runtime_python, &runtime_node, &runtime_jvm };

struct runtimes {
	struct program *program;
	uint64_t last_serial;
	struct memo memo;
	struct known_codes known_codes;
	struct perf_maps *perf_maps;
	struct user_stack stack;
};

struct runtimes *runtimes_new(struct program *program, __u64 *known_codes, bool removes_perf_maps)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	runtimes->program = program;
	runtimes->known_codes.table = known_codes;
	runtimes->perf_maps = perf_maps_new(removes_perf_maps);
	return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	memo_clear(&runtimes->memo);
	perf_maps_free(runtimes->perf_maps);
	free(runtimes);
}

static const struct runtime *runtime_of(struct image *image)
{
	struct runtime_build *build = &image->build;

	if (build->is_examined || image->fd < 0)
		return build->runtime;
	build->is_examined = true;
	for (size_t i = 0; !build->runtime && i < ARRAY_SIZE(known); i++)
		if (known[i]->recognise(image, build))
			build->runtime = known[i];
	if (build->runtime && !build->layout)
		log_info("%s is a version or build whose functions cannot be named; its stacks "
			 "show native frames",
			 image->path);
	return build->runtime;
}

static struct instance *instance_new(struct runtimes *runtimes, struct image *image,
				     struct task task, pid_t parent)
{
	struct instance *instance = xmalloc(sizeof(*instance));
	const struct runtime *runtime = image->build.runtime;

	*instance = (struct instance){ 1, ++runtimes->last_serial, image_hold(image),
				       mapped_file_open_root(task.tid) };
	if (instance->root < 0 && parent)
		instance->root = mapped_file_open_root(parent);
	if (runtime->has_perf_map) {
		struct perf_map_owner owner = perf_map_owner_of(task, instance->root);

		instance->perf_map = perf_map_new(runtimes->perf_maps, &owner,
						  runtime->code_alignment);
	}
	return instance;
}

bool runtimes_note_mapping(struct runtimes *runtimes, struct instance **instance,
			   struct image *image, struct task task, pid_t parent)
{
	bool is_new = !*instance && image && runtime_of(image);

	if (is_new) {
		*instance = instance_new(runtimes, image, task, parent);
		runtimes_prepare(runtimes, *instance, task.pid);
		/* The parent may start more of them, which can be sampled before they are known. */
		if (parent && image->build.layout && image->build.runtime->prepare)
			image->build.runtime->prepare(&image->build, runtimes->program, parent,
						      true);
	}
	/* A runtime may remove its map as it ends, which can be before its samples are read. */
	if (*instance && (*instance)->perf_map)
		perf_map_open((*instance)->perf_map);
	return is_new;
}

uint32_t runtimes_prepare(struct runtimes *runtimes, const struct instance *instance, pid_t pid)
{
	const struct runtime_build *build = instance ? &instance->image->build : NULL;

	if (!build || !build->layout)
		return 0;
	if (build->runtime->prepare)
		build->runtime->prepare(build, runtimes->program, pid, false);
	return build->runtime->policy_flags;
}

struct instance *instance_hold(struct instance *instance)
{
	if (instance)
		instance->references++;
	return instance;
}

void instance_release(struct instance *instance)
{
	if (!instance || --instance->references)
		return;
	perf_map_free(instance->perf_map);
	fd_close(&instance->root);
	image_release(instance->image);
	free(instance);
}

/* Samples that are still in the ring may need it, so it waits for them unless it grows too fast. */
static void trim_memo(struct runtimes *runtimes, int64_t time_ns)
{
	size_t bytes = memo_bytes(&runtimes->memo);

	known_codes_tend(&runtimes->known_codes, time_ns);
	if (bytes <= AGENT_RUNTIME_NAME_BYTES ||
	    (!known_codes_pause(&runtimes->known_codes, time_ns) &&
	     bytes <= AGENT_RUNTIME_NAME_BYTES * 3 / 2))
		return;
	memo_clear(&runtimes->memo);
	runtimes->known_codes.is_paused = false;
}

const struct user_stack *runtimes_name_frames(struct runtimes *runtimes, struct instance *instance,
					      const struct sample *sample,
					      const struct user_stack *native,
					      enum runtime_gap *gap)
{
	struct stack_edit edit = { &runtimes->memo, &runtimes->known_codes, instance, sample,
				   native,	    &runtimes->stack };

	*gap = GAP_NONE;
	if (!instance || !native->depth)
		return native;
	if (!instance->image->build.layout) {
		*gap = GAP_UNSUPPORTED;
		return native;
	}
	trim_memo(runtimes, (int64_t)sample->header.time_ns);
	if (instance->perf_map)
		perf_map_update(instance->perf_map, (int64_t)sample->header.time_ns);
	memcpy(edit.out, native, offsetof(struct user_stack, frames));
	edit.out->depth = 0;
	instance->image->build.runtime->name_frames(&edit);
	*gap = edit.gap;
	return edit.out;
}
