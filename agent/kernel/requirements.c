#include "agent/kernel/requirements.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define SMALL_FILE_BYTES 4096
#define GRANT_ADVICE                                                                          \
	"run it as root, or grant CAP_BPF, CAP_PERFMON, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH " \
	"and CAP_CHECKPOINT_RESTORE"

static bool scan_version(const char *text, struct kernel_version *version)
{
	int *parts[] = { &version->major, &version->minor, &version->patch };
	size_t count = 0;

	for (char *end; text && count < ARRAY_SIZE(parts); text = *end == '.' ? end + 1 : NULL) {
		*parts[count] = (int)strtol(text, &end, 10);
		count += end != text;
	}
	return count == ARRAY_SIZE(parts);
}

struct kernel_version kernel_version_parse(const char *release, const char *build,
					   const char *signature)
{
	struct kernel_version version = {}, stated = {};
	const char *debian = strstr(build, "Debian ");

	scan_version(release, &version);
	bool is_stated = (signature && scan_version(strrchr(signature, ' '), &stated)) ||
			 (debian && scan_version(debian + strlen("Debian "), &stated));
	return is_stated && stated.major == version.major && stated.minor == version.minor ?
		       stated :
		       version;
}

bool kernel_version_is_too_old(struct kernel_version version)
{
	return version.major < 5 || (version.major == 5 && version.minor < 15);
}

/* The check of copies to hardened memory took a lock from 5.19; Linux's d319f344561d mends it. */
bool kernel_version_can_freeze(struct kernel_version version)
{
	if (version.major != 6)
		return version.major == 5 && version.minor >= 19;
	return version.minor == 0 || (version.minor == 1 && version.patch < 36) ||
	       version.minor == 2 || (version.minor == 3 && version.patch < 10);
}

struct kernel_version kernel_version_running(void)
{
	AUTO_CLEAR(buf) struct buf signature = {};
	struct utsname system;

	uname(&system);
	int err = file_read("/proc/version_signature", SMALL_FILE_BYTES, &signature, NULL);
	return kernel_version_parse(system.release, system.version,
				    err ? NULL : buf_text(&signature));
}

bool requirements_have_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static int check_capabilities(struct error *error)
{
	bool is_admin = requirements_have_capability(CAP_SYS_ADMIN);
	bool has_bpf = is_admin || requirements_have_capability(CAP_BPF);
	bool has_perfmon = is_admin || requirements_have_capability(CAP_PERFMON);

	if (!has_bpf || !has_perfmon)
		return error_set(error, -EPERM, "cannot sample without %s: " GRANT_ADVICE,
				 has_bpf     ? "CAP_PERFMON" :
				 has_perfmon ? "CAP_BPF" :
					       "CAP_BPF and CAP_PERFMON");
	if (!requirements_have_capability(CAP_SYS_PTRACE))
		log_warn("without CAP_SYS_PTRACE, other users' processes get no stacks or names");
	if (!requirements_have_capability(CAP_DAC_READ_SEARCH) &&
	    !requirements_have_capability(CAP_DAC_OVERRIDE))
		log_warn("without CAP_DAC_READ_SEARCH, other users' private binaries and "
			 "OTEL_* variables cannot be read");
	if (!is_admin && !requirements_have_capability(CAP_CHECKPOINT_RESTORE))
		log_warn("without CAP_CHECKPOINT_RESTORE, deleted binaries cannot be read");
	return 0;
}

int requirements_check(bool allow_unsafe_kernel, struct error *error)
{
	struct kernel_version version = kernel_version_running();

	if (kernel_version_can_freeze(version) && !allow_unsafe_kernel)
		return error_set(
			error, -ENOTSUP,
			"Linux %d.%d.%d can freeze when user memory is read in an interrupt: upgrade "
			"to 6.1.36, 6.3.10 or later, or pass --allow-unsafe-kernel if this kernel "
			"has the fix (commit d319f344561d)",
			version.major, version.minor, version.patch);

	int err = check_capabilities(error);
	if (!err && access(BTF_PATH, R_OK))
		return error_set(error, -ENOTSUP,
				 "cannot read %s: the agent needs a kernel built with "
				 "CONFIG_DEBUG_INFO_BTF=y, and in a container the host's /sys",
				 BTF_PATH);
	return err;
}

int requirements_explain_bpf(int err, struct error *error)
{
	struct kernel_version version = kernel_version_running();
	const char *advice =
		"it needs CONFIG_BPF_SYSCALL, CONFIG_BPF_EVENTS and CONFIG_BPF_JIT, and "
		"no lockdown=confidentiality; --verbose shows the kernel's reasons";

	if (kernel_version_is_too_old(version))
		advice = "the agent needs Linux 5.15 or later";
	else if (err == -EPERM)
		advice = "the capabilities must be the host's, not a user namespace's, and no "
			 "seccomp filter or security module may deny the bpf system call";
	return error_set(error, err, "cannot load the BPF program (%s): %s", strerror(-err),
			 advice);
}

int requirements_explain_perf(int err, struct error *error)
{
	AUTO_CLEAR(buf) struct buf paranoid = {};
	const char *advice = "the agent needs a kernel built with CONFIG_PERF_EVENTS=y";

	file_read("/proc/sys/kernel/perf_event_paranoid", SMALL_FILE_BYTES, &paranoid, NULL);
	if (err == -EMFILE)
		advice = "raise the limit on open files";
	else if (err == -EPIPE)
		advice = "the helper that opens them has ended; restart the agent";
	else if (err == -EACCES && strtol(buf_text(&paranoid), NULL, 10) > 2)
		advice = "with kernel.perf_event_paranoid above 2 this kernel asks for "
			 "CAP_SYS_ADMIN; start the agent with that, or set it to 2";
	else if (err == -EACCES || err == -EPERM)
		advice = "no seccomp filter or security module may deny perf_event_open, and "
			 "following another user's process needs CAP_SYS_PTRACE";
	return error_set(error, err, "cannot open a perf event (%s): %s", strerror(-err), advice);
}
