/* The sources that only a daemon has: its variables, and what systemd hands it. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/settings_reader.h"
#include "base/text.h"

#define CREDENTIAL_PREFIX "credential:"

static char *variable_name(const struct settings_home *home, const char *name)
{
	char *variable = xasprintf("STACKSHIFT_%s_%s", home->name, name);

	for (char *c = variable; *c; c++)
		*c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
	return variable;
}

char *setting_variable(const struct settings_home *home, const struct setting *setting)
{
	return variable_name(home, setting->name);
}

/* A repeatable setting has a value on each line. */
static void read_variable(struct settings_reader *reader, struct slot *slot)
{
	AUTO_FREE char *name = setting_variable(reader->usage->home, slot->setting);
	AUTO_FREE char *text = xstrdup(getenv(name) ?: "");
	const char *separators = slot->setting->parse == parse_list ? "\n" : "";

	for (char *rest = text, *value; (value = strsep(&rest, separators));)
		if (*(value = text_trim(value)))
			reader_give(reader, slot, LAYER_ENVIRONMENT, value, name);
	if (slot->setting->if_empty && getenv(name) && slot->layer < LAYER_ENVIRONMENT)
		reader_give(reader, slot, LAYER_ENVIRONMENT, "", name);
}

/* Only a warning, since Kubernetes makes up variables from the names of services. */
static void warn_of_misspellings(const struct settings_reader *reader)
{
	AUTO_FREE char *prefix = variable_name(reader->usage->home, "");

	for (char **entry = environ; *entry; entry++) {
		if (!text_starts_with(*entry, prefix))
			continue;

		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));
		const char *guess = reader_guess(reader, 0, name + strlen(prefix));
		AUTO_FREE char *meant = variable_name(reader->usage->home, guess ?: "");
		size_t distance = text_distance(name, meant);

		if (guess && distance && distance <= 2 && !text_ends_with(name, "_PORT"))
			log_warn("%s is not a setting; did you mean %s?", name, meant);
	}
}

void reader_read_environment(struct settings_reader *reader)
{
	LIST_EACH(slot, &reader->slots)
		if (!slot->is_flag_only)
			read_variable(reader, slot);
	warn_of_misspellings(reader);
}

/*
 * LoadCredential=agent:FOLDER hands over FOLDER/NAME as agent_NAME. A program that root runs by
 * hand finds the same file in that folder. NULL if there is neither.
 */
static char *find_credential(const struct settings_reader *reader, const char *name)
{
	const char *handed = getenv("CREDENTIALS_DIRECTORY"), *home = reader->usage->home->name;
	AUTO_FREE char *copy = handed ? xasprintf("%s/%s_%s", handed, home, name) : NULL;
	AUTO_FREE char *original = xasprintf("%s/%s.credentials/%s", reader->folder, home, name);

	if (copy && !access(copy, F_OK))
		return MOVE(copy);
	return access(original, F_OK) ? NULL : MOVE(original);
}

/* Going on in silence would leave a collector on loopback without the tokens that were meant. */
static void warn_of_closed_credentials(const struct settings_reader *reader)
{
	AUTO_FREE char *folder = xasprintf("%s/%s.credentials", reader->folder,
					   reader->usage->home->name);

	if (!getenv("CREDENTIALS_DIRECTORY") && !access(folder, F_OK) && access(folder, X_OK))
		log_warn("any credentials in %s are left out, since this user cannot read them",
			 folder);
}

void reader_read_systemd(struct settings_reader *reader)
{
	const char *folders = getenv(SETTINGS_STATE_VARIABLE) ?: "";
	AUTO_FREE char *state = xstrndup(folders, strcspn(folders, ":"));

	warn_of_closed_credentials(reader);
	LIST_EACH(slot, &reader->slots) {
		const struct setting *setting = slot->setting;
		AUTO_FREE char *path = setting->credential ?
					       find_credential(reader, setting->credential) :
					       NULL;

		if (path)
			reader_give(reader, slot, LAYER_SYSTEMD, path, "a credential");
		if (*state && !slot->section &&
		    !strcmp(setting->name, reader->usage->home->state_setting))
			reader_give(reader, slot, LAYER_SYSTEMD, state, SETTINGS_STATE_VARIABLE);
	}
}

int reader_resolve_credential(struct settings_reader *reader, const char **text)
{
	if (!reader->folder || !text_starts_with(*text, CREDENTIAL_PREFIX))
		return 0;

	const char *name = *text + strlen(CREDENTIAL_PREFIX), *home = reader->usage->home->name;
	AUTO_FREE char *path = *name && !strchr(name, '/') ? find_credential(reader, name) : NULL;
	if (!path)
		return error_set(
			reader->error, -ENOENT,
			"there is no credential '%.100s' that this user can see; put it in "
			"%s/%s.credentials/ and restart the service",
			name, reader->folder, home);
	*text = strtab_keep(&reader->line->texts, path);
	return 0;
}
