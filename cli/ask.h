/*
 * A command that puts one question (api/question.h) to --data or --collector and prints the answer.
 * Its flags are the question's parameters, with --json, or for a download with -o FILE.
 */
#pragma once

#include "api/questions.h"
#include "cli/command.h"

struct asking {
	const struct question *question;
	const struct usage *usage;
	/* Shows a JSON answer as text. It may come from another version: members may be missing. */
	void (*print)(const json_t *answer);
	/* NULL exits with EXIT_OK. */
	int (*exit_code)(const json_t *answer);
	/* The parameter that is the command's one argument instead of a flag, if any. */
	const char *argument;
	/* May be NULL. Lets a download's file name, unless that is "-", suggest parameters. */
	void (*from_output)(const char *path, struct parameters *parameters);
	/* May be NULL. Whether this download would garble a terminal. */
	bool (*is_binary)(const struct parameters *parameters);
	/* May be NULL. The download, with the same parameters, that --html asks for instead. */
	const struct question *html_question;
	/* May be NULL. With --data, first does what a collector would have done on its timers. */
	int (*prepare)(struct store *store, struct error *error);
};

/* The whole of a command's run function. */
int ask(const struct asking *asking, int argc, char **argv, struct command_line *line,
	struct error *error);
