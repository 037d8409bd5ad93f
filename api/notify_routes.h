/* The collector's own routes for notifications: how they fare, and trying one. */
#pragma once

#include "api/question.h"
#include "api/routes.h"

#define NOTIFY_STATUS_PATH QUESTION_PATH "notify-status"
#define NOTIFY_TEST_PATH QUESTION_PATH "notify-test"

route_handler get_notify_status;
route_handler post_notify_test;
