/* The flags that say which data a command works on. */
#pragma once

#include "base/settings.h"
#include "store/store.h"

/* Both fill a struct store_options. The second is for commands that can create a store. */
extern const struct setting data_settings[];
extern const struct setting layout_settings[];

/* -EINVAL unless the flags name exactly one of a folder and ClickHouse. */
int data_options_check(const struct store_options *options, struct error *error);
