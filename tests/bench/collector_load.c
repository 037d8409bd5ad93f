/*
 * Usage: collector_load URL HOSTS SERVICES MINUTES
 *
 * Each host of tests/support/busy_fleet.h sends a window a minute over a new connection, spread
 * evenly over the minute, and sends it again until it is acknowledged. Prints JSON.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/http_client.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "profile/pprof.h"
#include "schema/wire.h"
#include "tests/support/busy_fleet.h"

#define THREADS 32
#define RETRY_PAUSE_US 100000

struct load {
	char *url;
	size_t hosts, service_count, windows;
	struct busy_service **services;
	int64_t began_ns, first_start;

	_Atomic size_t next, resends;
	double *delays_ms; /* from when each window was due until it was acknowledged */
};

static void deliver(struct load *load, const struct buf *body)
{
	struct http_request request = { "POST", load->url, "application/octet-stream", body->data,
					body->size };

	for (;; usleep(RETRY_PAUSE_US)) {
		AUTO(http_client) struct http_client *client = NULL;
		AUTO_CLEAR(http_reply) struct http_reply reply = {};

		if (http_client_new(NULL, &client, NULL) ||
		    http_client_send(client, &request, &reply, NULL) || reply.status == 429 ||
		    reply.status >= 500) {
			load->resends++;
			continue;
		}
		if (reply.status == 200)
			return;
		fprintf(stderr, "refused: %s\n", buf_text(&reply.body));
		exit(2);
	}
}

static void send_window(struct load *load, size_t number)
{
	size_t host = number % load->hosts;
	int64_t due_ns = load->began_ns +
			 (int64_t)number * (MINUTE_S * NS_PER_S / (int64_t)load->hosts);
	AUTO(profile)
	struct profile *profile = busy_service_window(
		load->services[host % load->service_count], host / load->service_count,
		load->first_start + MINUTE_S * (int64_t)(number / load->hosts));
	AUTO_CLEAR(buf) struct buf plain = {};
	AUTO_CLEAR(buf) struct buf body = {};

	pprof_encode(profile, &plain);
	compress_zstd(plain.data, plain.size, 1, &body);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ due_ns / NS_PER_S, due_ns % NS_PER_S }, NULL);
	deliver(load, &body);
	load->delays_ms[number] = (double)(clock_monotonic_ns() - due_ns) / NS_PER_MS;
}

static void *send_windows(void *argument)
{
	struct load *load = argument;

	for (size_t number; (number = load->next++) < load->windows;)
		send_window(load, number);
	return NULL;
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc != 5) {
		fputs("usage: collector_load URL HOSTS SERVICES MINUTES\n", stderr);
		return 2;
	}
	struct load load = { xasprintf("%s" WIRE_PATH_WINDOWS, argv[1]), strtoul(argv[2], NULL, 10),
			     strtoul(argv[3], NULL, 10) };
	load.windows = load.hosts * strtoul(argv[4], NULL, 10);
	load.delays_ms = xcalloc(load.windows, sizeof(double));
	load.services = xcalloc(load.service_count, sizeof(*load.services));
	for (size_t i = 0; i < load.service_count; i++)
		load.services[i] = busy_service_new(i);
	load.began_ns = clock_monotonic_ns() + NS_PER_S;
	load.first_start = timestamp_floor(clock_unix_s(), MINUTE_S) - MINUTE_S;

	for (size_t i = 0; i < THREADS; i++)
		threads[i] = thread_start("host", send_windows, &load);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	mem_sort(load.delays_ms, load.windows, sizeof(double), compare_doubles);
	printf("{\"windows\": %zu, \"samples\": %zu, \"resends\": %zu, \"median_ms\": %.1f, "
	       "\"p99_ms\": %.1f, \"worst_ms\": %.1f}\n",
	       load.windows, load.windows * BUSY_SAMPLES, (size_t)load.resends,
	       load.delays_ms[load.windows / 2], load.delays_ms[load.windows * 99 / 100],
	       load.delays_ms[load.windows - 1]);
	return 0;
}
