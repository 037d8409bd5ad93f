#include "api/page/document.h"

#define ICON                                                                                  \
	"data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E" \
	"%3Cpath fill='%23808a99' d='M2 17h20v5H2zM2 10h13v5H2z'/%3E"                         \
	"%3Cpath fill='%23e8650f' d='M9 3h13v5H9z'/%3E%3C/svg%3E"

void document_write(const char *head, const char *scripts, struct buf *out)
{
	buf_printf(out,
		   "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		   "%s"
		   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		   "<meta name=\"color-scheme\" content=\"light dark\">\n"
		   "<meta name=\"referrer\" content=\"same-origin\">\n"
		   "<title>stackshift</title>\n<link rel=\"icon\" href=\"%s\">\n</head>\n<body>\n"
		   "<noscript>This page needs JavaScript. <code>stackshift findings</code> and "
		   "<code>stackshift explain</code> say the same as text.</noscript>\n"
		   "%s</body>\n</html>\n",
		   head, ICON, scripts);
}
