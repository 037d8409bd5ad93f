/*
 * Usage: churn FOLDER
 * Starts 200 processes a second. Once a second, one of them is a new build of this program, which
 * runs long enough to be sampled and is deleted at once. Link it with the build id below.
 */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

#define EXECS_PER_SECOND 200
#define BUILD_ID_BYTE 0x5a
#define BUILD_ID_BYTES 20

static void start(const char *path, const char *seconds)
{
	pid_t child;

	if (posix_spawn(&child, path, NULL, NULL, (char *[]){ "churn", "-", (char *)seconds, NULL },
			environ))
		abort();
}

static void start_new_build(const char *path, long number)
{
	static char image[1 << 20], id[BUILD_ID_BYTES];
	int fd = open("/proc/self/exe", O_RDONLY);
	ssize_t size = read(fd, image, sizeof(image));

	close(fd);
	memset(id, BUILD_ID_BYTE, sizeof(id));
	memcpy(memmem(image, size, id, sizeof(id)), &number, sizeof(number));
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
	if (write(fd, image, size) != size || close(fd))
		abort();
	start(path, "0.1");
}

int main(int argc, char **argv)
{
	struct timespec due;

	if (argc > 2) {
		BURN(strtod(argv[2], NULL));
		return 0;
	}
	if (argc < 2 || chdir(argv[1]))
		return 2;
	signal(SIGCHLD, SIG_IGN);
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (long second = 0;; second++, due.tv_sec++) {
		for (long i = 0; i < EXECS_PER_SECOND; i++) {
			due.tv_nsec = i * (1000000000 / EXECS_PER_SECOND);
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
			if (i)
				start("/proc/self/exe", "0");
			else
				start_new_build("./release", second);
			if (i == 4)
				unlink("release");
		}
		printf("%ld\n", (second + 1) * EXECS_PER_SECOND);
		fflush(stdout);
	}
}
