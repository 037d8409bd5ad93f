/*
 * Something that can be asked of a store. One definition serves the command with --data, the route
 * /api/v1/NAME, and so the command with --collector; a flag and its query parameter are one row of
 * one settings table.
 *
 * To add one: define it in api/questions/, declare it in api/questions.h, list it in api/routes.c,
 * describe it in docs/api.md, and give it a command with cli/ask.h.
 */
#pragma once

#include "api/parameters.h"
#include "base/json.h"
#include "store/store.h"

#define QUESTION_PATH "/api/v1/"
/* Carries answer.note, as a JSON string in ASCII. */
#define QUESTION_NOTE_HEADER "Stackshift-Note"
/* Carries a download's answer.json, likewise. */
#define QUESTION_MANIFEST_HEADER "Stackshift-Manifest"
#define QUESTION_MAX_TABLES 4

struct answer {
	json_t *json; /* the answer; for a download, an optional manifest of a few KB */
	FILE *stream; /* where a download writes; it cannot seek, and the asker checks it for errors
		       */
	const char *type; /* the download's media type; a literal */
	char *note;
};

/* Frees json and note. The stream is the asker's. */
void answer_clear(struct answer *answer);
/*
 * One remark for the person who asked, such as why the answer is empty. Use it instead of the log.
 */
void answer_note(struct answer *answer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

struct shared;

struct question {
	const char *name;
	/*
	 * `values` is the filled struct of parameters. Runs on any thread, beside other answers.
	 * The asker is at fault for -EINVAL (400), -ENOENT (404), -EEXIST (409) and -EFBIG (413).
	 * No parameter may name a file unless the question writes.
	 */
	int (*answer)(const void *values, struct store *store, struct answer *answer,
		      struct error *error);
	/* The struct of parameters starts as zeros; each table fills the part at its offset. */
	size_t values_size;
	struct {
		const struct setting *table;
		size_t offset;
	} tables[QUESTION_MAX_TABLES];
	bool writes; /* POST with the admin token, instead of GET with the read token */
	bool is_download;
	bool is_for_oncall; /* a write for which the oncall token is enough */
	/* May be NULL. Adds to a JSON answer what only a running collector knows. */
	void (*amend)(json_t *answer, const struct shared *shared);
};

/* Parses the parameters and answers. A download needs answer->stream. */
int question_answer(const struct question *question, struct parameters *parameters,
		    struct store *store, struct answer *answer, struct error *error);
