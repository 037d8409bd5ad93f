/* Usage: same_pid SECONDS SUBJECT... Runs each subject in turn, all under one pid. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t wanted = getpid() + 1000;
	struct clone_args request = { .exit_signal = SIGCHLD,
				      .set_tid = (uintptr_t)&wanted,
				      .set_tid_size = 1 };

	for (int i = 2; i < argc; i++) {
		int status;

		if (!syscall(SYS_clone3, &request, sizeof(request)))
			return execl(argv[i], argv[i], "plain", argv[1], NULL);
		if (wait(&status) != wanted || status)
			return 1;
	}
	return 0;
}
