#include "api/question.h"

#include <assert.h>
#include <stdarg.h>

void answer_clear(struct answer *answer)
{
	json_decref(answer->json);
	free(answer->note);
	*answer = (struct answer){};
}

void answer_note(struct answer *answer, const char *format, ...)
{
	/* As long as an error: a header's room is limited. */
	char text[sizeof(struct error)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	free(answer->note);
	answer->note = xstrdup(text);
}

int question_answer(const struct question *question, struct parameters *parameters,
		    struct store *store, struct answer *answer, struct error *error)
{
	AUTO_FREE char *values = xcalloc(1, question->values_size);
	struct setting_group groups[QUESTION_MAX_TABLES + 1] = {};

	for (size_t i = 0; i < QUESTION_MAX_TABLES; i++)
		groups[i] = (struct setting_group){ question->tables[i].table,
						    values + question->tables[i].offset };

	int err = parameters_parse(parameters, groups, error);
	if (!err)
		err = question->answer(values, store, answer, error);
	assert(err || (question->is_download ? answer->type != NULL : answer->json != NULL));
	return err;
}
