#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "schema/version.h"

/* The linker marks the ends of the section that COMMAND() fills. */
extern const struct command *const first_command[] __asm__("__start_commands");
extern const struct command *const end_of_commands[] __asm__("__stop_commands");

#define EACH_COMMAND(entry) \
	for (const struct command *const *entry = first_command; entry < end_of_commands; entry++)

#define SYNOPSIS "stackshift COMMAND [OPTION...]"
#define DESCRIPTION "Fleet-wide CPU profiling that names the commit behind a regression.\n"

static const char *const headings[] = {
	[GROUP_DATA_IN] = "Getting data in", [GROUP_ASKING] = "Asking",
	[GROUP_DATASET] = "The data set",    [GROUP_BEFORE_PRODUCTION] = "Before production",
	[GROUP_UPKEEP] = "Upkeep",
};

static void print_overview_json(void)
{
	LIST(struct usage_command) commands = {};

	for (size_t group = 0; group < ARRAY_SIZE(headings); group++)
		EACH_COMMAND(entry)
			if ((*entry)->group == group)
				*LIST_ADD(&commands) = (struct usage_command){ (*entry)->name,
									       (*entry)->summary,
									       headings[group] };
	*LIST_ADD(&commands) = (struct usage_command){};
	settings_print_commands(
		&(struct usage){ SYNOPSIS, DESCRIPTION, .commands = commands.items });
	free(commands.items);
}

static void print_overview(FILE *out)
{
	fputs("Usage: " SYNOPSIS "\n\n" DESCRIPTION, out);
	for (size_t group = 0; group < ARRAY_SIZE(headings); group++) {
		fprintf(out, "\n%s:\n", headings[group]);
		EACH_COMMAND(entry)
			if ((*entry)->group == group)
				fprintf(out, "  %-10s %s\n", (*entry)->name, (*entry)->summary);
	}
	fputs("\n`stackshift COMMAND --help` has options and examples.\n"
	      "Exit status: 0 success, 1 regressed, 2 error, 3 inconclusive.\n",
	      out);
}

static int unknown_command(const char *name)
{
	EACH_COMMAND(entry)
		if ((*entry)->group != GROUP_HIDDEN && text_distance(name, (*entry)->name) <= 2)
			return log_fail(EXIT_ERROR, "unknown command '%s'; did you mean '%s'?",
					name, (*entry)->name);
	return log_fail(EXIT_ERROR, "unknown command '%.100s'; see stackshift --help", name);
}

static int run(const char *name, int argc, char **argv)
{
	AUTO_CLEAR(command_line) struct command_line line = {};
	struct error error = {};

	EACH_COMMAND(entry) {
		if (strcmp((*entry)->name, name) != 0)
			continue;
		int result = (*entry)->run(argc, argv, &line, &error);
		if (result == COMMAND_HELP_SHOWN && !*error.text)
			return EXIT_OK;
		if (result < 0)
			return log_fail(EXIT_ERROR, "%s",
					*error.text ? error.text : strerror(-result));
		return result;
	}
	return unknown_command(name);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_ERROR;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return run(argv[2], 2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		print_overview(stdout);
	else if (!strcmp(argv[1], "--help-json"))
		print_overview_json();
	else if (!strcmp(argv[1], "--version"))
		puts("stackshift " STACKSHIFT_VERSION);
	else
		return run(argv[1], argc - 1, argv + 1);
	return EXIT_OK;
}

int main(int argc, char **argv)
{
	int code = dispatch(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		return log_fail(EXIT_ERROR, "cannot write the output: %s", strerror(errno));
	return code;
}
