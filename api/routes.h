/* What the collector answers. To add a route, write its handler and give it a row in routes.c. */
#pragma once

#include "api/request.h"
#include "api/worker.h"

/* Each lane has its own threads, so that slow work in one never holds up another. */
enum lane_kind {
	LANE_QUERIES,
	LANE_STATUS,  /* quick reads that agents and monitoring depend on */
	LANE_WINDOWS, /* a handler calls ingest_add; its reply waits for the commit */
	LANE_BINARIES,
	LANE_WRITES, /* the other changes, each committed by itself */
	LANE_NONE,   /* answered by the network thread, without a worker; it must not wait */
};

enum body_kind { BODY_NONE, BODY_IN_MEMORY, BODY_ON_DISK };

/* Leaves a reply in the request, or returns an error for request_fail. */
typedef int route_handler(struct request *request, struct worker *worker, struct error *error);

struct route {
	const char *method; /* a GET route answers HEAD too */
	const char *path;   /* after a final '/' comes one more part, request->rest */
	route_handler *handle;
	enum role role;
	enum lane_kind lane;
	enum body_kind body;
	uint64_t max_body_bytes;
};

/*
 * Sets the request's route, question and rest. If there is no route, `allowed` gets the methods
 * that this path does have, if any.
 */
void route_find(struct request *request, const char *method, const char *path, struct buf *allowed);
