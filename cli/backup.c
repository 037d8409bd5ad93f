#include "base/log.h"
#include "cli/command.h"
#include "cli/data_options.h"
#include "store/upkeep.h"

static const struct usage usage = {
	"stackshift backup --data DIR NEW_DIR",
	"Copies a data folder as it is at one moment, also while `serve` writes to it. The copy is a\n"
	"data folder itself: to restore it, use it as --data, or move it into the old one's place.\n",
	"  stackshift backup --data /var/lib/stackshift /mnt/backup/stackshift-$(date +%F)\n",
};

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct store_options options = {};
	const struct setting_group groups[] = { { data_settings, &options }, {} };
	AUTO(store) struct store *store = NULL;

	int err = command_parse(&usage, groups, 1, 1, argc, argv, line, error);
	if (!err && !*line->arguments.items[0])
		err = error_set(error, -EINVAL, "the new folder's name is empty");
	if (!err)
		err = data_options_check(&options, error) ?: store_open(&options, &store, error);
	if (!err)
		err = store_backup(store, line->arguments.items[0], error);
	if (!err)
		log_info("copied %s to %s", store_name(&options), line->arguments.items[0]);
	return err;
}

COMMAND("backup", GROUP_UPKEEP, "copy a data folder, also while it is in use", run);
