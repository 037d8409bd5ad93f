/* The web page. Every view gets the same document, which holds no data and so needs no token. */
#pragma once

#include "api/routes.h"

route_handler get_page;
route_handler get_asset;
