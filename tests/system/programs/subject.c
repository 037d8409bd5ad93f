/*
 * Usage: subject SITUATION SECONDS [ARGUMENT...]
 * Spends three quarters of that CPU time below heavy() and a quarter in light(), in a situation
 * that profilers get wrong.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define THREADS 12

static double seconds;
static char **arguments;

static FRAME void light(void)
{
	BURN(seconds / 4);
}

static FRAME void heavy(void)
{
	BURN(seconds * 3 / 4);
}

static FRAME void recurse(long depth)
{
	volatile char frame[64];

	frame[0] = 0;
	if (depth > 1)
		recurse(depth - 1);
	else
		heavy();
	frame[1] = frame[0];
}

static FRAME void deep(void)
{
	recurse(strtol(arguments[0], NULL, 10));
}

/* Most of its pages are never touched. */
static FRAME void large_frame(long depth)
{
	volatile char frame[40000];

	frame[0] = 0;
	if (depth > 1)
		large_frame(depth - 1);
	else
		heavy();
	frame[1] = frame[0];
}

static FRAME void large(void)
{
	large_frame(strtol(arguments[0], NULL, 10));
}

/* The compiler describes such a frame with expressions. */
static FRAME void realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(256)));
	volatile char *sized = __builtin_alloca((size_t)getpid() % 64 + 1);

	aligned[0] = sized[0] = 0;
	heavy();
}

static FRAME void handler(int number)
{
	heavy();
}

static FRAME void interrupted(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

static FRAME void through_plt(void)
{
	static const char *volatile empty = "";
	volatile size_t length;

	SPEND(seconds * 3 / 4, length = strlen(empty));
	(void)length;
}

static FRAME void through_vdso(void)
{
	SPEND(seconds * 3 / 4, seconds_on(CLOCK_MONOTONIC));
}

/* No unwind table, a frame of its own, and the frame pointer used as a counter. */
void by_hand(void (*callee)(void));
__asm__(".text\n.type by_hand, @function\nby_hand:\n"
	"push %rbp; push %rbx; sub $72, %rsp; mov $200, %ebp\n"
	"1: dec %ebp; jnz 1b; call *%rdi\n"
	"add $72, %rsp; pop %rbx; pop %rbp; ret\n"
	".size by_hand, . - by_hand\n");

static FRAME void brief(void)
{
	for (volatile int i = 0; i < 50; i++)
		continue;
}

static FRAME void assembly(void)
{
	SPEND(seconds * 3 / 4, by_hand(brief));
}

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static FRAME void generated(void)
{
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	((void (*)(void (*)(void)))memcpy(page, code, sizeof(code)))(heavy);
}

/* Each library takes the addresses that the one before it has left. */
static FRAME void libraries(void)
{
	for (int i = 0; i < 12; i++) {
		void *library = dlopen(arguments[i % 3 == 2], RTLD_NOW);

		((void (*)(double))dlsym(library, "enter"))(seconds / 16);
		dlclose(library);
	}
}

static FRAME void vforked(void)
{
	if (!vfork()) {	 // NOLINT: running on the parent's stack is the point
		heavy(); // NOLINT
		_exit(0);
	}
	wait(NULL);
}

static FRAME void *named_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	BURN(seconds * 3 / 4 / THREADS);
	return NULL;
}

static FRAME void threads(void)
{
	pthread_t started[THREADS];
	char names[THREADS][24];

	for (int i = 0; i < THREADS; i++) {
		snprintf(names[i], sizeof(names[i]), "worker-%d", i);
		pthread_create(&started[i], NULL, named_thread, names[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(started[i], NULL);
}

/* Says that it is ready, and goes on once standard input has a byte or ends. */
static void pause_for_test(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

static FRAME void *survivor(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	pause_for_test();
	heavy();
	light();
	exit(0);
}

static FRAME void orphaned(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, (void *)pthread_self());
	pthread_exit(NULL);
}

static FRAME void paused(void)
{
	pause_for_test();
	heavy();
}

static FRAME void replaced(void)
{
	heavy();
	execv(arguments[0], arguments);
	abort();
}

static FRAME void in_step(double until)
{
	while (seconds_on(CLOCK_MONOTONIC) < until)
		continue;
}

/* Is in in_step() for the first three quarters of every tick of the given rate. */
static FRAME void locked(void)
{
	double period = 1 / strtod(arguments[0], NULL);

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds) {
		double tick = (double)(long)(seconds_on(CLOCK_MONOTONIC) / period) * period;

		in_step(tick + period * 3 / 4);
		while (seconds_on(CLOCK_MONOTONIC) < tick + period)
			continue;
	}
	exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} situations[] = {
		{ "plain", heavy },	    { "deep", deep },	       { "large", large },
		{ "realigned", realigned }, { "signal", interrupted }, { "plt", through_plt },
		{ "vdso", through_vdso },   { "assembly", assembly },  { "generated", generated },
		{ "libraries", libraries }, { "vfork", vforked },      { "threads", threads },
		{ "orphaned", orphaned },   { "paused", paused },      { "exec", replaced },
		{ "locked", locked },
	};

	for (size_t i = 0; argc > 2 && i < sizeof(situations) / sizeof(*situations); i++) {
		if (strcmp(argv[1], situations[i].name) != 0)
			continue;
		seconds = strtod(argv[2], NULL);
		arguments = argv + 3;
		situations[i].run();
		light();
		return 0;
	}
	return 2;
}
