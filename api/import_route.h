/* `stackshift import` over HTTP: the body is one profile, and the parameters are its flags. */
#pragma once

#include "api/routes.h"

#define IMPORT_PATH "/api/v1/import"

route_handler post_import;
