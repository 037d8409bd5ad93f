#include "agent/kernel/privileges.h"

#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/kernel/requirements.h"
#include "base/file.h"
#include "base/log.h"

#define ADMIN (1ull << CAP_SYS_ADMIN)
#define EVERYTHING UINT64_MAX

/* With PERF_FLAG_PID_CGROUP, the target is the descriptor that comes with the request. */
struct request {
	struct perf_event_attr attributes;
	int target, cpu;
	unsigned long flags;
};

union attachment {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* Like the capabilities that it makes up for, the helper belongs to the whole process. */
static int helper_fd = -1;

/* What leaves the permitted set also leaves the ambient one, and cannot come back. */
static int keep_capabilities(uint64_t permitted, uint64_t effective)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	if (syscall(SYS_capget, &header, sets))
		return -errno;
	for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
		sets[i].permitted &= (uint32_t)(permitted >> 32 * i);
		sets[i].inheritable &= sets[i].permitted;
		sets[i].effective = sets[i].permitted & (uint32_t)(effective >> 32 * i);
	}
	return syscall(SYS_capset, &header, sets) ? -errno : 0;
}

static int open_directly(struct request request)
{
	request.attributes.size = sizeof(request.attributes);

	long fd = syscall(SYS_perf_event_open, &request.attributes, request.target, request.cpu, -1,
			  request.flags | PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

/* fd goes along unless it is negative. */
static int send_message(int socket, void *data, size_t size, int fd)
{
	union attachment attachment = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
						    .cmsg_level = SOL_SOCKET,
						    .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &attachment,
				  .msg_controllen = fd < 0 ? 0 : sizeof(attachment) };

	memcpy(CMSG_DATA(&attachment.header), &fd, sizeof(fd));
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

/* Sets *fd only if a descriptor came along. */
static int receive_message(int socket, void *data, size_t size, int *fd)
{
	union attachment attachment = {};
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &attachment,
				  .msg_controllen = CMSG_LEN(sizeof(*fd)) };

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != (ssize_t)size)
		return -EPIPE;
	if (attachment.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&attachment.header), sizeof(*fd));
	return 0;
}

/* Timers and notices of tasks: less than CAP_PERFMON allows on a kernel without the patch. */
static bool is_allowed(const struct request *request)
{
	const struct perf_event_attr *attributes = &request->attributes;

	return attributes->type == PERF_TYPE_SOFTWARE &&
	       (attributes->config == PERF_COUNT_SW_CPU_CLOCK ||
		attributes->config == PERF_COUNT_SW_DUMMY) &&
	       !(attributes->sample_type & ~(uint64_t)PERF_SAMPLE_TIME) && !attributes->sigtrap &&
	       !(request->flags & ~PERF_FLAG_PID_CGROUP);
}

static int answer_request(int socket)
{
	AUTO_CLOSE int cgroup_fd = -1;
	struct request request;
	int err = receive_message(socket, &request, sizeof(request), &cgroup_fd);

	if (err)
		return err;
	if (request.flags & PERF_FLAG_PID_CGROUP)
		request.target = cgroup_fd;

	AUTO_CLOSE int result = is_allowed(&request) ? open_directly(request) : -EPERM;
	return send_message(socket, &result, sizeof(result), result);
}

/* Signals for the whole service are not for it: the agent may need it until its own end. */
static _Noreturn void run_helper(int socket)
{
	sigset_t all;

	sigfillset(&all);
	if (sigprocmask(SIG_BLOCK, &all, NULL) || dup2(socket, 0) < 0 || close_range(1, ~0u, 0) ||
	    keep_capabilities(ADMIN, ADMIN) || prctl(PR_SET_DUMPABLE, 0))
		_exit(EXIT_FAILURE);
	prctl(PR_SET_NAME, "stackshift-perf");
	while (!answer_request(0))
		continue;
	_exit(EXIT_SUCCESS);
}

int privileges_start_helper(struct error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_from_errno(error, "cannot make a socket for the helper process");

	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();
	if (!pid)
		run_helper(theirs);
	helper_fd = ends[0];
	return pid < 0 ? error_from_errno(error, "cannot start the helper process") : 0;
}

int privileges_open_event(const struct perf_event_attr *attributes, int target, int cpu,
			  unsigned long flags)
{
	struct request request = { *attributes, target, cpu, flags };
	int result, fd = -EMFILE; /* the kernel drops a descriptor for which there is no room */

	if (helper_fd < 0)
		return open_directly(request);

	int err = send_message(helper_fd, &request, sizeof(request),
			       flags & PERF_FLAG_PID_CGROUP ? target : -1);
	if (!err)
		err = receive_message(helper_fd, &result, sizeof(result), &fd);
	return err ?: result < 0 ? result : fd;
}

/* Trying is surer than reading the setting, which kernels without the patch take as 2. */
static bool kernel_wants_admin(void)
{
	struct request trial = { { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY },
				 .cpu = -1 };

	keep_capabilities(EVERYTHING, ~ADMIN);
	AUTO_CLOSE int fd = open_directly(trial);
	return fd == -EACCES;
}

static bool is_admin_spare(void)
{
	return geteuid() && requirements_have_capability(CAP_SYS_ADMIN) &&
	       requirements_have_capability(CAP_BPF) && requirements_have_capability(CAP_PERFMON) &&
	       requirements_have_capability(CAP_CHECKPOINT_RESTORE);
}

int privileges_shed_admin(struct error *error)
{
	if (!is_admin_spare())
		return 0;

	bool needs_helper = kernel_wants_admin();
	int err = needs_helper ? privileges_start_helper(error) : 0;
	if (err)
		return err;
	if (keep_capabilities(~ADMIN, ~ADMIN))
		return error_from_errno(error, "cannot give up CAP_SYS_ADMIN");
	log_info("gave up CAP_SYS_ADMIN%s",
		 needs_helper ? "; a helper keeps it to open perf events, as this kernel demands" :
				"");
	return 0;
}
