#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/unit.h"

static void put(const char *path, const char *text)
{
	assert_int_equal(file_replace(path, text, strlen(text), 0600, NULL), 0);
}

static void assert_holds(const char *path, const char *text)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	glob_t drafts;

	assert_int_equal(file_read(path, 100, &bytes, NULL), 0);
	assert_string_equal(buf_text(&bytes), text);
	assert_int_equal(glob("*.tmp", 0, NULL, &drafts), GLOB_NOMATCH);
}

static void reading_stops_at_the_limit(void **state)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	struct error error;

	put("five", "12345");
	assert_int_equal(file_read("five", 5, &bytes, &error), 0);
	assert_int_equal(file_read("five", 5, &bytes, &error), 0);
	assert_string_equal(buf_text(&bytes), "1234512345");
	assert_int_equal(file_read("five", 4, &bytes, &error), -EFBIG);
	assert_string_equal(error.text, "five is larger than the limit of 4 bytes");
	assert_int_equal(file_read("/dev/zero", 100000, &bytes, &error), -EFBIG);
	assert_int_equal(file_read(".", 5, &bytes, &error), -EISDIR);
	assert_int_equal(file_read("gone", 5, &bytes, &error), -ENOENT);
	assert_non_null(strstr(error.text, "gone"));
}

static void a_draft_that_is_given_up_leaves_the_old_file(void **state)
{
	struct file_draft draft;

	put("kept", "old");
	assert_int_equal(file_draft_open(&draft, "kept", 0600, NULL), 0);
	fputs("new", draft.stream);
	fflush(draft.stream);
	file_draft_clear(&draft);
	assert_holds("kept", "old");
}

static void a_failed_write_leaves_the_old_file(void **state)
{
	struct rlimit usual, small;

	put("kept", "old");
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	small = (struct rlimit){ 4, usual.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	int err = file_replace("kept", "too long", 8, 0600, NULL);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(err, -EFBIG);
	assert_holds("kept", "old");
}

static void links_and_devices_are_written_through(void **state)
{
	struct stat status;

	put("target", "old");
	assert_int_equal(symlink("target", "link"), 0);
	put("link", "new");
	assert_holds("target", "new");
	assert_int_equal(stat("target", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(file_replace("/dev/full", "x", 1, 0600, NULL), -ENOSPC);
}

static void folders_are_made_with_their_parents(void **state)
{
	struct stat status;

	assert_int_equal(file_make_dirs("a//b/c/", 0700, NULL), 0);
	assert_int_equal(file_make_dirs("a/b/c", 0700, NULL), 0);
	assert_int_equal(stat("a/b/c", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0700);
	put("a/file", "");
	assert_int_equal(file_make_dirs("a/file", 0700, NULL), -ENOTDIR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reading_stops_at_the_limit),
		cmocka_unit_test(a_draft_that_is_given_up_leaves_the_old_file),
		cmocka_unit_test(a_failed_write_leaves_the_old_file),
		cmocka_unit_test(links_and_devices_are_written_through),
		cmocka_unit_test(folders_are_made_with_their_parents),
	};

	return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
