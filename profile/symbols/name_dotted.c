/* Names whose qualifiers are joined by dots. Every rule shortens the text in place. */
#include <string.h>

#include "base/text.h"
#include "profile/symbols/name_forms.h"

#define DIGITS "0123456789"

static void cut(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

/* Map[go.shape.int] */
static void drop_type_arguments(char *text)
{
	for (char *open = text; (open = strchr(open, '['));) {
		const char *at = open + 1;

		for (int depth = 1; depth; at++) {
			if (!*at)
				return;
			depth += (*at == '[') - (*at == ']');
		}
		if (open == text || (*at && !strchr(".)-", *at)) || memchr(text, ' ', open - text))
			return;
		cut(open, at);
	}
}

/* main.(*Server).handle */
static void unwrap_receiver(char *text)
{
	char *open = strstr(text, ".("), *close = open ? strstr(open, ").") : NULL;

	if (!close)
		return;
	cut(close, close + 1);
	cut(open + 1, open + (open[2] == '*' ? 3 : 2));
}

static bool is_numbered(const char *at, const char *word)
{
	if (!text_starts_with(at, word))
		return false;
	at += strlen(word);

	size_t digits = strspn(at, DIGITS);
	return digits && (!at[digits] || at[digits] == '.' || at[digits] == '-');
}

/* symbol is the dot after the package, which keeps a function that is called func1 whole. */
static bool fold_go_closure(char *symbol)
{
	static const char *const words[] = { ".func", ".gowrap", ".deferwrap", "-range" };

	if (text_starts_with(symbol, ".glob..func")) {
		memcpy(symbol, ".init", sizeof(".init"));
		return true;
	}
	if (is_numbered(symbol, ".init."))
		symbol[strlen(".init")] = 0;
	for (char *at = symbol + 1; (at = strpbrk(at, ".-")); at++)
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (is_numbered(at, words[i])) {
				*at = 0;
				return true;
			}
	return false;
}

static bool tidy_go(char *text)
{
	static const char *const wrappers[] = { "-fm", ".abi0", ".abiinternal" };

	/* The compiler's helpers, such as type:.eq.[2]string, have nothing to tidy. */
	if (text_starts_with(text, "type:") || text_starts_with(text, "type.."))
		return false;
	drop_type_arguments(text);
	if (strchr(text, ' '))
		return false;
	unwrap_receiver(text);
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (text_ends_with(text, wrappers[i]) && strlen(text) > strlen(wrappers[i]))
			text[strlen(text) - strlen(wrappers[i])] = 0;

	char *last_folder = strrchr(text, '/');
	char *symbol = strchr(last_folder ? last_folder : text, '.');
	bool is_closure = symbol && fold_go_closure(symbol);

	for (char *escape = text; (escape = strstr(escape, "%2e"));) {
		*escape = '.';
		cut(escape + 1, escape + strlen("%2e"));
	}
	return is_closure;
}

/* Classes that are made at run time get a number, a hash or an address after these. */
static void drop_class_serial(char *text)
{
	static const char *const stems[] = { "$$Lambda",
					     "LambdaForm$MH",
					     "LambdaForm$DMH",
					     "LambdaForm$BMH",
					     "LambdaForm$VH",
					     ".$Proxy",
					     "reflect.GeneratedMethodAccessor",
					     "reflect.GeneratedConstructorAccessor",
					     "CGLIB$$",
					     "$HibernateProxy",
					     "$ByteBuddy" };
	char *method = strrchr(text, '.');

	for (size_t i = 0; method && i < ARRAY_SIZE(stems); i++) {
		char *stem = strstr(text, stems[i]), *end = stem ? stem + strlen(stems[i]) : NULL;

		if (end && end < method && strchr("$./" DIGITS "abcdef", *end)) {
			cut(end, method);
			return;
		}
	}

	char *hidden = strstr(text, ".0x");
	if (hidden && hidden > text && hidden < method)
		cut(hidden, method);
}

bool name_fold_java(char *text)
{
	drop_class_serial(text);

	char *lambda = strstr(text, ".lambda$"), *number = strrchr(text, '$');
	if (!lambda || number <= lambda + strlen(".lambda$") || !is_numbered(number, "$"))
		return false;
	*number = 0;
	if (!strcmp(lambda, ".lambda$new"))
		memcpy(lambda, ".<init>", sizeof(".<init>"));
	else if (!strcmp(lambda, ".lambda$static"))
		memcpy(lambda, ".<clinit>", sizeof(".<clinit>"));
	else
		cut(lambda + 1, lambda + strlen(".lambda$"));
	return true;
}

/* f.<locals>.<lambda>, and likewise comprehensions and generator expressions */
bool name_fold_python(char *text)
{
	char *inner = strstr(text, ".<locals>.<");

	if (!inner || inner == text)
		return false;
	*inner = 0;
	return true;
}

void name_tidy_dotted(struct name *name)
{
	char *text = buf_text(&name->text);

	if (!strchr(text, '.') || strstr(text, "::"))
		return;
	if (name_fold_python(text) || name_fold_java(text) || tidy_go(text))
		name->is_closure = true;
	name->text.size = strlen(text);
}
