#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void compose(struct error *error, const char *cause,
							  const char *format, va_list args)
{
	struct error composed;

	vsnprintf(composed.text, sizeof(composed.text), format, args);
	size_t used = strlen(composed.text);
	if (cause)
		snprintf(composed.text + used, sizeof(composed.text) - used, ": %s", cause);
	*error = composed;
}

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (error)
		compose(error, NULL, format, args);
	va_end(args);
}

void error_prefix(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (error)
		compose(error, error->text, format, args);
	va_end(args);
}

int error_from_errno(struct error *error, const char *format, ...)
{
	int cause = errno > 0 ? errno : EIO;
	va_list args;

	va_start(args, format);
	if (error)
		compose(error, strerror(cause), format, args);
	va_end(args);
	return -cause;
}
