#include "agent/profiler.h"

#include "agent/budget.h"
#include "agent/window.h"
#include "base/log.h"
#include "schema/wire.h"

#define TEND_INTERVAL_NS (900 * NS_PER_MS)
#define BUDGET_INTERVAL_NS (2 * NS_PER_S)
/* Beyond this, the wall clock was set, and the next window starts by the new time. */
#define CLOCK_SLACK_NS (250 * NS_PER_MS)

/* The metrics whose growth during a window travels with it. */
static const struct {
	const char *name;
	enum metric metric;
	bool even_if_zero;
} window_counters[] = {
	{ WIRE_COUNTER_LOST, METRIC_SAMPLES_LOST, true },
	{ WIRE_COUNTER_TRUNCATED, METRIC_SAMPLES_TRUNCATED, true },
	{ WIRE_COUNTER_UNNAMED, METRIC_SAMPLES_UNNAMED, true },
	{ WIRE_COUNTER_INCOMPLETE, METRIC_SAMPLES_INCOMPLETE, true },
	{ "guessed", METRIC_SAMPLES_GUESSED },
	{ WIRE_COUNTER_RUNTIME_UNSUPPORTED, METRIC_SAMPLES_RUNTIME_UNSUPPORTED },
	{ WIRE_COUNTER_RUNTIME_WITHOUT_FLAGS, METRIC_SAMPLES_RUNTIME_WITHOUT_FLAGS },
	{ WIRE_COUNTER_RUNTIME_UNREADABLE, METRIC_SAMPLES_RUNTIME_UNREADABLE },
	{ "task_events_lost", METRIC_TASK_EVENTS_LOST },
	{ "windows_dropped", METRIC_WINDOWS_DROPPED },
	{ "steps_checked", METRIC_STEPS_CHECKED },
	{ "steps_differing", METRIC_STEPS_DIFFERING },
};

static const enum metric gap_metrics[GAP_COUNT] = {
	[GAP_UNSUPPORTED] = METRIC_SAMPLES_RUNTIME_UNSUPPORTED,
	[GAP_NO_PERF_MAP] = METRIC_SAMPLES_RUNTIME_WITHOUT_FLAGS,
	[GAP_UNREADABLE] = METRIC_SAMPLES_RUNTIME_UNREADABLE,
};

struct profiler {
	const struct profiler_options *options;
	struct writer *writer;
	struct metrics *metrics;
	struct namer *namer;
	struct images *images;
	struct runtimes *runtimes;
	struct processes *processes;
	struct unwinder *unwinder;
	struct sampler *sampler;

	struct window window;
	int64_t unix_offset_ns;	  /* from the monotonic clock */
	int64_t start_ns, end_ns; /* of the window, on the monotonic clock */
	uint64_t counted[ARRAY_SIZE(window_counters)];

	struct budget budget;
	int64_t drained_ns, tended_ns, budgeted_ns, budgeted_cpu_ns;
};

static void on_binary(void *context, const struct mapping *mapping, struct task task)
{
	struct profiler *profiler = context;

	writer_offer_binary(profiler->writer, mapping, task);
}

static void open_window(struct profiler *profiler, int64_t start_ns)
{
	int64_t length_ns = profiler->options->window_s * NS_PER_S;
	int64_t offset_ns = clock_read_ns(CLOCK_REALTIME) - clock_monotonic_ns();

	if (llabs(offset_ns - profiler->unix_offset_ns) > CLOCK_SLACK_NS)
		profiler->unix_offset_ns = offset_ns;
	profiler->start_ns = start_ns;
	profiler->end_ns = start_ns + length_ns - (start_ns + profiler->unix_offset_ns) % length_ns;
	window_open(&profiler->window);
}

static void close_window(struct profiler *profiler, int64_t end_ns)
{
	AUTO(profile) struct profile *profile = window_close(&profiler->window);

	if (!profile->samples.count)
		return;
	profile->host = strtab_add(&profile->strings, profiler->options->host);
	profile->start_ns = profiler->start_ns + profiler->unix_offset_ns;
	profile->duration_ns = MAX(end_ns - profiler->start_ns, 1);
	profile->period_ns = profiler->budget.nominal_period_ns;
	for (size_t i = 0; i < ARRAY_SIZE(window_counters); i++) {
		uint64_t total = profiler->metrics->values[window_counters[i].metric];

		if (total != profiler->counted[i] || window_counters[i].even_if_zero)
			profile_count(profile, window_counters[i].name,
				      total - profiler->counted[i]);
		profiler->counted[i] = total;
	}
	writer_add_window(profiler->writer, MOVE(profile));
}

/* Makes the window the one that holds time_ns. */
static void turn_window(struct profiler *profiler, int64_t time_ns)
{
	int64_t length_ns = profiler->options->window_s * NS_PER_S, end_ns = profiler->end_ns;

	if (time_ns >= end_ns) {
		close_window(profiler, end_ns);
		open_window(profiler, time_ns - (time_ns - end_ns) % length_ns);
	} else if (window_is_full(&profiler->window)) {
		close_window(profiler, time_ns);
		open_window(profiler, time_ns);
	}
}

static void set_policy(struct profiler *profiler, struct process *process,
		       const struct record_header *sample)
{
	struct policy policy = { sample->incarnation };

	if (process->identity.is_excluded)
		policy.flags |= POLICY_EXCLUDE;
	if (process->has_go_code)
		policy.flags |= POLICY_FRAME_CHAIN | POLICY_HEAP_STACKS;
	policy.flags |= runtimes_prepare(profiler->runtimes, process->runtime, process->pid);
	program_set_policy(profiler->window.program, process->pid, &policy);
	process->needs_policy = false;
}

static void count(struct metrics *metrics, const struct sample *sample,
		  const struct user_stack *stack, enum runtime_gap gap)
{
	bool has_leaf = stack->depth && (stack->frames[0].mapping || stack->frames[0].function);

	metrics_add(metrics, METRIC_SAMPLES, 1);
	metrics_add(metrics, METRIC_SAMPLED_NS, sample->header.weight_ns);
	if (stack->end != STACK_COMPLETE)
		metrics_add(metrics,
			    stack->end == STACK_TRUNCATED ? METRIC_SAMPLES_TRUNCATED :
							    METRIC_SAMPLES_INCOMPLETE,
			    1);
	if (!sample->kernel_depth && !has_leaf)
		metrics_add(metrics, METRIC_SAMPLES_UNNAMED, 1);
	if (gap != GAP_NONE)
		metrics_add(metrics, gap_metrics[gap], 1);
	if (stack->has_guess)
		metrics_add(metrics, METRIC_SAMPLES_GUESSED, 1);
	if (stack->steps_checked) {
		metrics_add(metrics, METRIC_STEPS_CHECKED, stack->steps_checked);
		metrics_add(metrics, METRIC_STEPS_DIFFERING, stack->steps_differing);
	}
}

/* NULL if it is excluded. */
static struct process *find_process(struct profiler *profiler, const struct sample *sample)
{
	const struct record_header *header = &sample->header;
	struct process *process = processes_find(profiler->processes, header,
						 sample->has_registers);

	if (header->flags & RECORD_NO_POLICY || (process->needs_policy && sample->has_registers))
		set_policy(profiler, process, header);
	return process->identity.is_excluded ? NULL : process;
}

static void on_sample(void *context, const struct sample *sample)
{
	struct profiler *profiler = context;
	const struct record_header *header = &sample->header;
	struct process *process = find_process(profiler, sample);

	if (!process)
		return;

	const struct user_stack *stack = unwinder_walk(profiler->unwinder, sample,
						       &process->mappings);
	if (stack->has_unmapped_address &&
	    processes_look_again(profiler->processes, process, header)) {
		process = find_process(profiler, sample);
		if (!process)
			return;
		stack = unwinder_walk(profiler->unwinder, sample, &process->mappings);
	}

	enum runtime_gap gap;
	stack = runtimes_name_frames(profiler->runtimes, process->runtime, sample, stack, &gap);
	turn_window(profiler, (int64_t)header->time_ns);
	window_add(&profiler->window, process, sample, stack);
	count(profiler->metrics, sample, stack, gap);
}

static void on_event(void *context, const struct task_event *event)
{
	struct profiler *profiler = context;

	if (event->kind == TASK_EVENTS_LOST)
		metrics_add(profiler->metrics, METRIC_TASK_EVENTS_LOST, event->lost);
	processes_apply(profiler->processes, event);
}

/* The other threads' time does not count, since a lower rate would not shorten an upload. */
static int64_t sampling_cpu_ns(const struct profiler *profiler)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID) +
	       (int64_t)profiler->metrics->values[METRIC_BPF_NS];
}

static void keep_budget(struct profiler *profiler, int64_t now_ns)
{
	struct budget *budget = &profiler->budget;
	int64_t cpu_ns = sampling_cpu_ns(profiler);
	double allowed_ns = profiler->options->cpu_budget *
			    (double)(now_ns - profiler->budgeted_ns) *
			    (double)sampler_cpu_count(profiler->sampler);
	bool was_slowed = budget->period_ns > budget->nominal_period_ns;

	budget_adjust(budget, (double)(cpu_ns - profiler->budgeted_cpu_ns) / allowed_ns);
	sampler_set_period(profiler->sampler, budget->period_ns);
	if (!was_slowed && budget->period_ns > budget->nominal_period_ns)
		log_warn("over --cpu-budget, so sampling more slowly; shares stay right");
	if (was_slowed && budget->period_ns == budget->nominal_period_ns)
		log_info("within --cpu-budget again");
	profiler->budgeted_ns = now_ns;
	profiler->budgeted_cpu_ns = cpu_ns;
}

/* False if there is nothing left to sample. */
static bool tend(struct profiler *profiler, int64_t now_ns)
{
	struct metrics *metrics = profiler->metrics;

	if (now_ns - profiler->budgeted_ns >= BUDGET_INTERVAL_NS)
		keep_budget(profiler, now_ns);
	metrics_set(metrics, METRIC_PROCESSES, processes_sweep(profiler->processes, now_ns));
	metrics_set(metrics, METRIC_IMAGES, images_sweep(profiler->images, now_ns));
	metrics_set(metrics, METRIC_CPUS, sampler_cpu_count(profiler->sampler));
	metrics_set(metrics, METRIC_PERIOD_NS, profiler->budget.period_ns);
	profiler->tended_ns = now_ns;
	return sampler_tend(profiler->sampler, now_ns);
}

static void drain(struct profiler *profiler)
{
	const struct sampler_listener listener = { on_event, on_sample, profiler };
	const struct program *program = sampler_program(profiler->sampler);

	profiler->drained_ns = sampler_drain(profiler->sampler, &listener);
	processes_settle(profiler->processes);
	metrics_set(profiler->metrics, METRIC_SAMPLES_LOST, program_lost_samples(program));
	metrics_set(profiler->metrics, METRIC_BPF_NS, program_spent_ns(program));
	turn_window(profiler, profiler->drained_ns);
}

bool profiler_run(struct profiler *profiler, int wake_fd, int64_t until_ns)
{
	for (bool goes_on = true; goes_on && profiler->drained_ns < until_ns;) {
		if (profiler->drained_ns - profiler->tended_ns >= TEND_INTERVAL_NS &&
		    !tend(profiler, profiler->drained_ns))
			return false;
		goes_on = sampler_wait(profiler->sampler, MIN(profiler->end_ns, until_ns), wake_fd);
		drain(profiler);
	}
	return true;
}

void profiler_finish(struct profiler *profiler)
{
	drain(profiler);
	close_window(profiler, profiler->drained_ns);
}

static bool are_equal(const struct string_list *a, const struct string_list *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (strcmp(a->items[i], b->items[i]) != 0)
			return false;
	return a->count == b->count;
}

static bool name_alike(const struct identity_options *a, const struct identity_options *b)
{
	return !strcmp(a->service ?: "", b->service ?: "") && are_equal(&a->rules, &b->rules) &&
	       are_equal(&a->excluded, &b->excluded);
}

int profiler_reconfigure(struct profiler *profiler, const struct profiler_options *options,
			 struct error *error)
{
	int64_t period_ns = (int64_t)(NS_PER_S / options->sampler.hz);
	struct namer *namer;
	int err = namer_new(&options->identity, &namer, error);

	if (err)
		return err;
	processes_set_namer(profiler->processes, namer);
	namer_free(profiler->namer);
	profiler->namer = namer;
	/* Only a sample has a process named again. Without cause, excluded stacks stay unread. */
	if (!name_alike(&options->identity, &profiler->options->identity))
		program_forget_exclusions(profiler->window.program);
	if (period_ns != profiler->budget.nominal_period_ns) {
		profiler->budget = (struct budget){ period_ns, period_ns };
		sampler_set_period(profiler->sampler, period_ns);
	}
	profiler->options = options;
	return 0;
}

int profiler_new(const struct profiler_options *options, struct writer *writer,
		 struct metrics *metrics, struct profiler **out, struct error *error)
{
	AUTO(profiler) struct profiler *profiler = xcalloc(1, sizeof(*profiler));
	int64_t period_ns = (int64_t)(NS_PER_S / options->sampler.hz);

	int err = namer_new(&options->identity, &profiler->namer, error);
	if (err)
		return err;
	profiler->options = options;
	profiler->writer = writer;
	profiler->metrics = metrics;
	profiler->budget = (struct budget){ period_ns, period_ns };
	profiler->images = images_new();
	profiler->unwinder = unwinder_new(options->check_unwinder);
	err = sampler_new(&options->sampler, &profiler->sampler, error);
	if (err)
		return err;

	struct program *program = sampler_program(profiler->sampler);
	profiler->runtimes = runtimes_new(program, program_known_codes(program),
					  options->removes_perf_maps);
	profiler->processes = processes_new(profiler->images, profiler->runtimes, profiler->namer);
	profiler->drained_ns = profiler->budgeted_ns = clock_monotonic_ns();
	profiler->budgeted_cpu_ns = sampling_cpu_ns(profiler);
	profiler->window.program = program;
	profiler->window.on_binary = on_binary;
	profiler->window.context = profiler;
	open_window(profiler, profiler->drained_ns);
	*out = MOVE(profiler);
	return 0;
}

void profiler_free(struct profiler *profiler)
{
	if (!profiler)
		return;
	sampler_free(profiler->sampler);
	unwinder_free(profiler->unwinder);
	processes_free(profiler->processes);
	runtimes_free(profiler->runtimes);
	images_free(profiler->images);
	namer_free(profiler->namer);
	free(profiler);
}
