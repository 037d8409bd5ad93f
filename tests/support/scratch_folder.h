/* A group's setup and teardown: its tests run in a new working folder, which is then removed. */
#pragma once

int scratch_folder_enter(void **state);
int scratch_folder_leave(void **state);
