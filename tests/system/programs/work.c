/*
 * A program for experiments: work STEADY VARYING [MEGABYTES [LATER]]. It spends so many thousand
 * steps in each of two functions and touches so much memory. With LATER it then prints "ready",
 * without flushing, and spends so many more.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define PAGE_BYTES 4096

static volatile uint64_t sink;

static inline __attribute__((always_inline)) void churn(long thousands)
{
	uint64_t state = sink;

	for (long i = 0; i < 1000 * thousands; i++)
		state = state * 6364136223846793005 + (state >> 29) + 1;
	sink = state;
}

__attribute__((noinline)) static void steady(long thousands)
{
	churn(thousands);
}

__attribute__((noinline)) static void varying(long thousands)
{
	sink = 1; /* or the compiler would merge the two */
	churn(thousands);
}

int main(int argc, char **argv)
{
	long numbers[4] = {};

	for (int i = 1; i < argc && i <= 4; i++)
		numbers[i - 1] = strtol(argv[i], NULL, 10);

	volatile char *memory = malloc((size_t)numbers[2] << 20 | 1);
	for (long at = 0; at < numbers[2] << 20; at += PAGE_BYTES)
		memory[at] = 1;
	steady(numbers[0]);
	varying(numbers[1]);
	if (numbers[3])
		puts("ready");
	steady(numbers[3]);
	free((char *)memory);
	return 0;
}
