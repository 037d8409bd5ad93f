#include "agent/kernel/sampler.h"

#include <poll.h>

#include "agent/kernel/requirements.h"
#include "agent/kernel/schedule.h"
#include "agent/kernel/timers.h"
#include "base/clock.h"
#include "base/log.h"

/* The ring is drained when it is a quarter full, so this is not a limit on a sample's size. */
#define RING_BYTES_PER_SAMPLE_A_SECOND 2048
#define RING_MIN_RECORDS 3
#define RING_MIN_BYTES (2u << 20)
#define RING_MAX_BYTES (16u << 20)
/* After task events, further ones wait this long: a storm of execs is handled in batches. */
#define EVENT_BATCH_NS (10 * NS_PER_MS)
/* Lets the last tick of a spell fire on every CPU. */
#define SPELL_MARGIN_NS (100 * NS_PER_US)
#define CPU_CHECK_INTERVAL_NS (5 * NS_PER_S)

struct sampler {
	struct scope scope;
	struct program *program;
	struct cpus cpus;
	struct task_events *events;
	struct timers *timers;

	struct schedule schedule;
	int64_t mean_period_ns, spell_end_ns;
	int64_t batch_end_ns; /* 0 unless a batch of events is building up */
	int64_t cpus_checked_ns;
	bool has_missed_events;

	const struct sampler_listener *listener;
	int64_t drain_ns;
};

static size_t ring_bytes_for(const struct sampler_options *options, size_t cpu_count)
{
	double suited = options->hz * (double)cpu_count * RING_BYTES_PER_SAMPLE_A_SECOND;
	size_t bytes = STACK_PAGE_BYTES;

	suited = MIN(MAX(suited, RING_MIN_BYTES), RING_MAX_BYTES);
	while (bytes < (options->ring_bytes ?: (uint64_t)suited) ||
	       bytes < RING_MIN_RECORDS * RECORD_MAX_BYTES(options->stack_bytes / STACK_PAGE_BYTES))
		bytes *= 2;
	return bytes;
}

static int load_program(struct sampler *sampler, const struct sampler_options *options,
			struct error *error)
{
	struct program_options program = { sampler->scope.kind, sampler->scope.cgroup_fd,
					   ring_bytes_for(options, sampler->cpus.numbers.count),
					   options->stack_bytes / STACK_PAGE_BYTES };

	return program_new(&program, &sampler->program, error);
}

static void start_spell(struct sampler *sampler)
{
	struct schedule *schedule = &sampler->schedule;

	schedule_draw(schedule, sampler->mean_period_ns, clock_monotonic_ns());
	program_set_weight(sampler->program, schedule->weight_ns);
	timers_set_period(sampler->timers, schedule->period_ns);
	sampler->spell_end_ns = clock_monotonic_ns() + schedule->length_ns + SPELL_MARGIN_NS;
}

/* Replaces the events and timers, if there are any, unless it fails. */
static int attach(struct sampler *sampler, const struct cpus *cpus, struct error *error)
{
	const struct scope *scope = &sampler->scope;
	AUTO(task_events) struct task_events *events = NULL;
	struct timers *timers = NULL;

	int err = task_events_new(cpus, scope->kind, scope->cgroup_fd, &events, error);
	if (!err)
		err = scope_watch(scope, sampler->program, events, error);
	if (!err)
		err = timers_new(cpus, program_tick_fd(sampler->program), &timers, error);
	if (err)
		return err;
	timers_free(sampler->timers);
	task_events_free(sampler->events);
	sampler->timers = timers;
	sampler->events = MOVE(events);
	sampler->cpus_checked_ns = clock_monotonic_ns();
	start_spell(sampler);
	return 0;
}

int sampler_new(const struct sampler_options *options, struct sampler **out, struct error *error)
{
	AUTO(sampler) struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	struct scope *scope = &sampler->scope;

	sampler->mean_period_ns = (int64_t)(NS_PER_S / options->hz);
	arc4random_buf(&sampler->schedule.rng, sizeof(sampler->schedule.rng));
	int err = scope_open(scope, &options->scope, error);
	if (!err)
		err = requirements_check(options->allow_unsafe_kernel, error);
	if (!err)
		err = cpus_read_online(&sampler->cpus, error);
	if (!err)
		err = load_program(sampler, options, error);
	if (!err)
		err = scope_follow(scope, sampler->program, error);
	if (!err)
		err = attach(sampler, &sampler->cpus, error);
	if (!err)
		*out = MOVE(sampler);
	return err;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	timers_free(sampler->timers);
	task_events_free(sampler->events);
	program_free(sampler->program);
	cpus_clear(&sampler->cpus);
	scope_clear(&sampler->scope);
	free(sampler);
}

struct program *sampler_program(struct sampler *sampler)
{
	return sampler->program;
}

size_t sampler_cpu_count(const struct sampler *sampler)
{
	return sampler->cpus.numbers.count;
}

void sampler_set_period(struct sampler *sampler, int64_t mean_period_ns)
{
	sampler->mean_period_ns = mean_period_ns;
}

bool sampler_wait(struct sampler *sampler, int64_t deadline_ns, int stop_fd)
{
	struct pollfd sources[] = { { stop_fd, POLLIN },
				    { program_wake_fd(sampler->program), POLLIN },
				    { task_events_wake_fd(sampler->events), POLLIN } };
	int64_t now_ns = clock_monotonic_ns();

	if (sampler->drain_ns >= sampler->batch_end_ns)
		sampler->batch_end_ns = 0;
	deadline_ns = MIN(MIN(deadline_ns, sampler->spell_end_ns),
			  sampler->batch_end_ns ?: INT64_MAX);

	int64_t sleep_ns = MAX(deadline_ns - now_ns, 0);
	ppoll(sources, ARRAY_SIZE(sources) - (sampler->batch_end_ns != 0),
	      &(struct timespec){ sleep_ns / NS_PER_S, sleep_ns % NS_PER_S }, NULL);
	now_ns = clock_monotonic_ns();
	if (sources[2].revents)
		sampler->batch_end_ns = now_ns + EVENT_BATCH_NS;
	if (now_ns >= sampler->spell_end_ns)
		start_spell(sampler);
	return !sources[0].revents;
}

static void deliver_events(struct sampler *sampler, int64_t until_ns)
{
	for (const struct task_event *event; (event = task_events_next(sampler->events, until_ns));)
		sampler->listener->on_event(sampler->listener->context, event);
}

static bool deliver_sample(void *context, const struct sample *sample)
{
	struct sampler *sampler = context;
	int64_t time_ns = (int64_t)sample->header.time_ns;
	bool is_late = time_ns > sampler->drain_ns;

	if (is_late)
		task_events_collect(sampler->events);
	deliver_events(sampler, time_ns);
	sampler->listener->on_sample(sampler->listener->context, sample);
	return !is_late;
}

int64_t sampler_drain(struct sampler *sampler, const struct sampler_listener *listener)
{
	if (sampler->has_missed_events)
		listener->on_event(listener->context, &(struct task_event){ TASK_EVENTS_LOST });
	sampler->has_missed_events = false;
	sampler->listener = listener;
	sampler->drain_ns = clock_monotonic_ns();
	task_events_collect(sampler->events);
	program_drain(sampler->program, deliver_sample, sampler);
	deliver_events(sampler, sampler->drain_ns);
	return sampler->drain_ns;
}

static void check_cpus(struct sampler *sampler)
{
	AUTO_CLEAR(cpus) struct cpus online = {};
	struct error error;

	if (cpus_read_online(&online, NULL) ||
	    (cpus_are_equal(&online, &sampler->cpus) && timers_are_running(sampler->timers)))
		return;
	if (attach(sampler, &online, &error)) {
		log_warn("the set of CPUs has changed: %s", error.text);
		return;
	}
	log_info("the set of CPUs has changed; now sampling %zu", online.numbers.count);
	sampler->has_missed_events = true;
	cpus_clear(&sampler->cpus);
	sampler->cpus = online;
	online = (struct cpus){};
}

bool sampler_tend(struct sampler *sampler, int64_t now_ns)
{
	if (now_ns - sampler->cpus_checked_ns >= CPU_CHECK_INTERVAL_NS) {
		sampler->cpus_checked_ns = now_ns;
		check_cpus(sampler);
	}
	return scope_refresh(&sampler->scope, sampler->program, sampler->events);
}
