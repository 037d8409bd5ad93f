#include "agent/doctor/host.h"

#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "agent/kernel/cpus.h"
#include "base/file.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"
#define BIT(capability) (UINT64_C(1) << (capability))

/* Those without a loss are needed to sample at all. */
static const struct {
	const char *name;
	uint64_t any_of;
	const char *loss;
} needs[] = {
	{ "CAP_BPF", BIT(CAP_BPF) | BIT(CAP_SYS_ADMIN) },
	{ "CAP_PERFMON", BIT(CAP_PERFMON) | BIT(CAP_SYS_ADMIN) },
	{ "CAP_SYS_PTRACE", BIT(CAP_SYS_PTRACE), "other users' processes get no stacks" },
	{ "CAP_DAC_READ_SEARCH", BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_DAC_OVERRIDE),
	  "their private binaries and variables cannot be read" },
	{ "CAP_CHECKPOINT_RESTORE", BIT(CAP_CHECKPOINT_RESTORE) | BIT(CAP_SYS_ADMIN),
	  "deleted binaries cannot be read" },
};

struct host_facts host_facts_read(void)
{
	struct host_facts facts = { kernel_version_running(), !access(BTF_PATH, R_OK) };
	struct perf_event_attr idle = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	AUTO_CLOSE int event = cpu_open_event(&idle, -1, sched_getcpu(), 0);
	AUTO_CLEAR(buf) struct buf paranoid = {};

	for (int capability = 0; capability <= CAP_LAST_CAP; capability++)
		facts.capabilities |= requirements_have_capability(capability) ? BIT(capability) :
										 0;
	facts.has_perf_events = !file_read(PARANOID_PATH, BUFSIZ, &paranoid, NULL);
	facts.paranoid = (int)strtol(buf_text(&paranoid), NULL, 10);
	facts.perf_err = MIN(event, 0);
	return facts;
}

static void check_version(struct kernel_version version, struct checkup *checkup)
{
	bool is_old = kernel_version_is_too_old(version);

	checkup_add(checkup, "kernel", is_old ? VERDICT_FAILED : VERDICT_OK,
		    is_old ? "upgrade to Linux 5.15 or later" : NULL, "Linux %d.%d.%d",
		    version.major, version.minor, version.patch);
}

static void check_freeze(struct kernel_version version, bool is_allowed, struct checkup *checkup)
{
	if (!kernel_version_can_freeze(version))
		checkup_pass(checkup, "kernel_bug", "not a version that sampling can freeze");
	else if (is_allowed)
		checkup_add(checkup, "kernel_bug", VERDICT_WARNING,
			    "make sure that this kernel has commit d319f344561d, or upgrade it",
			    "sampling can freeze this version, and allow-unsafe-kernel is set");
	else
		checkup_add(checkup, "kernel_bug", VERDICT_FAILED,
			    "upgrade to 6.1.36, 6.3.10 or later; if this kernel has commit "
			    "d319f344561d, set `allow-unsafe-kernel = yes`",
			    "this version can freeze when user memory is read in an interrupt");
}

static void check_btf(bool has_btf, struct checkup *checkup)
{
	if (has_btf)
		checkup_pass(checkup, "btf", BTF_PATH " is readable");
	else
		checkup_add(
			checkup, "btf", VERDICT_FAILED,
			"boot a kernel built with CONFIG_DEBUG_INFO_BTF=y; in a container, mount "
			"the host's /sys",
			"cannot read " BTF_PATH);
}

/* False if sampling is impossible. */
static bool check_capabilities(uint64_t capabilities, struct checkup *checkup)
{
	AUTO_CLEAR(buf) struct buf names = {}, losses = {};
	bool can_sample = true;

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (capabilities & needs[i].any_of)
			continue;
		buf_printf(&names, "%s%s", names.size ? " " : "", needs[i].name);
		if (needs[i].loss)
			buf_printf(&losses, "%s%s", losses.size ? "; " : "", needs[i].loss);
		can_sample = can_sample && needs[i].loss;
	}

	AUTO_FREE char *fix = xasprintf("run it as root, or grant them, in a unit by "
					"AmbientCapabilities=%s",
					buf_text(&names));
	if (!names.size)
		checkup_pass(checkup, "capabilities", "this process has all that the agent uses");
	else
		checkup_add(checkup, "capabilities", can_sample ? VERDICT_WARNING : VERDICT_FAILED,
			    fix, "without %s: %s", buf_text(&names),
			    can_sample ? buf_text(&losses) : "nothing can be sampled");
	return can_sample;
}

/* Only some distributions' kernels give a meaning to levels above 2, so the attempt decides. */
static void check_paranoid(const struct host_facts *facts, bool is_capable, struct checkup *checkup)
{
	const char *name = "perf_event_paranoid";
	const char *fix =
		"let the agent call perf_event_open: no seccomp filter or security module "
		"may deny it, and the capabilities must be the host's";

	if (facts->perf_err == -EACCES && facts->paranoid > 2)
		fix = "grant CAP_SYS_ADMIN, as the package's unit does, or run "
		      "`sysctl kernel.perf_event_paranoid=2`";
	if (!facts->has_perf_events && facts->perf_err)
		checkup_add(checkup, name, VERDICT_FAILED,
			    "boot a kernel built with CONFIG_PERF_EVENTS=y",
			    "there is no " PARANOID_PATH);
	else if (!facts->perf_err)
		checkup_pass(checkup, name, "%d, and perf events can be opened", facts->paranoid);
	else if (!is_capable)
		checkup_skip(checkup, name, "%d; it cannot be tried without the capabilities",
			     facts->paranoid);
	else
		checkup_add(checkup, name, VERDICT_FAILED, fix,
			    "%d, and a perf event is refused: %s", facts->paranoid,
			    strerror(-facts->perf_err));
}

bool host_check(const struct host_facts *facts, bool allow_unsafe_kernel, struct checkup *checkup)
{
	size_t failed_before = checkup_count(checkup, VERDICT_FAILED);

	check_version(facts->version, checkup);
	check_freeze(facts->version, allow_unsafe_kernel, checkup);
	check_btf(facts->has_btf, checkup);
	check_paranoid(facts, check_capabilities(facts->capabilities, checkup), checkup);
	return checkup_count(checkup, VERDICT_FAILED) == failed_before;
}
