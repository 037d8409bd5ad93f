/* The routes of schema/wire.h. */
#pragma once

#include "api/routes.h"

route_handler post_window;
route_handler head_binary;
route_handler put_binary;
