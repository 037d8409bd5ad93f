/* GET /metrics, in Prometheus's text format. */
#pragma once

#include "api/routes.h"

route_handler get_metrics;
