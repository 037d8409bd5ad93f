/* Questions (api/question.h) over HTTP. */
#pragma once

#include "api/routes.h"

/* Answers request->question. */
route_handler answer_question;
