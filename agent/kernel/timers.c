#include "agent/kernel/timers.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/kernel/requirements.h"
#include "base/clock.h"

struct timer {
	int fd;
	uint64_t counted_ns;
};

struct timers {
	LIST(struct timer) each;
};

int timers_new(const struct cpus *cpus, int program_fd, struct timers **out, struct error *error)
{
	AUTO(timers) struct timers *timers = xcalloc(1, sizeof(*timers));
	/*
	 * They start at once, with a long period. On a CPU that also has a cgroup's event,
	 * PERF_EVENT_IOC_ENABLE can leave a timer standing until some other event is opened.
	 */
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = NS_PER_S,
					      .exclude_idle = 1 };

	LIST_EACH(cpu, &cpus->numbers) {
		int fd = cpu_open_event(&attributes, -1, *cpu, 0);

		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return requirements_explain_perf(fd, error);
		LIST_ADD(&timers->each)->fd = fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd))
			return error_from_errno(error, "cannot attach to the timer of CPU %d",
						*cpu);
	}
	*out = MOVE(timers);
	return 0;
}

void timers_free(struct timers *timers)
{
	if (!timers)
		return;
	LIST_EACH(timer, &timers->each)
		close(timer->fd);
	free(timers->each.items);
	free(timers);
}

void timers_set_period(struct timers *timers, int64_t period_ns)
{
	LIST_EACH(timer, &timers->each)
		ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

bool timers_are_running(struct timers *timers)
{
	LIST_EACH(timer, &timers->each) {
		uint64_t before_ns = timer->counted_ns;

		if (read(timer->fd, &timer->counted_ns, sizeof(uint64_t)) != sizeof(uint64_t) ||
		    timer->counted_ns == before_ns)
			return false;
	}
	return true;
}
