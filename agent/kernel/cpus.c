#include "agent/kernel/cpus.h"

#include <ctype.h>
#include <string.h>

#include "agent/kernel/privileges.h"
#include "base/file.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"
#define ONLINE_MAX_BYTES 65536
/* The kernel's largest NR_CPUS. */
#define MAX_CPUS 8192

void cpus_clear(struct cpus *cpus)
{
	free(cpus->numbers.items);
	*cpus = (struct cpus){};
}

int cpus_parse(const char *text, struct cpus *out)
{
	AUTO_CLEAR(cpus) struct cpus cpus = {};
	char *end;

	for (; isdigit((unsigned char)*text); text = end + (*end == ',')) {
		unsigned long first = strtoul(text, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		if (last < first || last >= MAX_CPUS)
			return -EBADMSG;
		while (first <= last)
			*LIST_ADD(&cpus.numbers) = (int)first++;
	}
	if (!cpus.numbers.count || (*text && *text != '\n'))
		return -EBADMSG;
	*out = cpus;
	cpus = (struct cpus){};
	return 0;
}

int cpus_read_online(struct cpus *out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf text = {};
	int err = file_read(ONLINE_PATH, ONLINE_MAX_BYTES, &text, error);

	if (err)
		return error_wrap(error, err, "the agent needs /sys to be mounted");
	if (cpus_parse(buf_text(&text), out))
		return error_set(error, -EBADMSG, "%s holds no list of CPUs", ONLINE_PATH);
	return 0;
}

bool cpus_are_equal(const struct cpus *a, const struct cpus *b)
{
	return a->numbers.count == b->numbers.count &&
	       (!a->numbers.count ||
		!memcmp(a->numbers.items, b->numbers.items, a->numbers.count * sizeof(int)));
}

int cpu_open_event(struct perf_event_attr *attributes, int target, int cpu, unsigned long flags)
{
	return privileges_open_event(attributes, target, cpu, flags);
}
