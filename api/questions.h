/* Every question. Each is defined in api/questions/ and described in docs/api.md. */
#pragma once

#include "api/question.h"

extern const struct question top_question;
extern const struct question series_question;
extern const struct question diff_question;
extern const struct question profile_question;
extern const struct question flame_question;
extern const struct question flame_diff_question;
extern const struct question services_question;
extern const struct question rollout_question;
extern const struct question evidence_question;
extern const struct question report_question;
extern const struct question releases_question;
extern const struct question add_release_question;
extern const struct question export_question;
extern const struct question export_series_question;
extern const struct question detect_question;
extern const struct question findings_question;
extern const struct question explain_question;
extern const struct question feedback_question;
extern const struct question confirm_question;
extern const struct question gate_question;
extern const struct question status_question;
