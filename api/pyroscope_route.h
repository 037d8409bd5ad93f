/* POST /ingest, as Pyroscope's SDKs send it. */
#pragma once

#include "api/routes.h"

route_handler post_pyroscope;
