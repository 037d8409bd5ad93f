/* Pyroscope's name for a series of profiles: `shop.cpu{region=eu,version=1.4}`. */
#pragma once

#include "collector/ingest.h"

/*
 * Sets the service, and the release, host and commit where labels give them. text is cut up in
 * place, and the labels point into it. -EMEDIUMTYPE if the name says that it is not CPU time.
 */
int pyroscope_name_parse(char *text, struct ingest_labels *labels, struct error *error);
