#include "detector/source/parse/c_lexer.h"

#include <ctype.h>

/* The standard's bound on the delimiter of a raw string. */
#define RAW_DELIMITER_BYTES 16

struct conditional {
	size_t opening_token;	 /* the '#' of its #if */
	size_t first_token;	 /* of the present branch */
	int braces, parentheses; /* the lexer's depths when that began */
	size_t statements;
	bool has_live_branch; /* an earlier one that is not `#if 0` */
	bool is_dead;
};

struct lexer {
	const char *text;
	uint32_t size;
	struct token_list *tokens;
	LIST(struct conditional) conditionals;
	size_t dead_count; /* of them */
	int braces, parentheses;
	size_t statements; /* the ';' and '}' so far */
};

static bool is_word_byte(unsigned char byte)
{
	return (unsigned)((byte | 0x20) - 'a') < 26 || (unsigned)(byte - '0') < 10 || byte == '_' ||
	       byte == '$' || byte >= 0x80;
}

/* The length of a backslash and newline at text, or 0. */
static uint32_t splice_size(const char *text)
{
	if (*text != '\\')
		return 0;
	return text[1] == '\n' ? 2 : text[1] == '\r' && text[2] == '\n' ? 3 : 0;
}

static uint32_t skip_line_comment(const struct lexer *lexer, uint32_t at)
{
	while (at < lexer->size && lexer->text[at] != '\n')
		at += splice_size(lexer->text + at) ?: 1;
	return at;
}

static uint32_t skip_past(const struct lexer *lexer, uint32_t at, const char *end, size_t end_size)
{
	const char *found = memmem(lexer->text + at, lexer->size - at, end, end_size);

	return found ? (uint32_t)(found - lexer->text + end_size) : lexer->size;
}

/* A quote that its line does not close, as in `#error don't`, is a token by itself. */
static uint32_t skip_quoted(const struct lexer *lexer, uint32_t start)
{
	const char *text = lexer->text;
	uint32_t at = start + 1;

	while (at < lexer->size && text[at] != text[start] && text[at] != '\n')
		at += text[at] == '\\' ? splice_size(text + at) ?: 2 : 1;
	return at < lexer->size && text[at] == text[start] ? at + 1 : start + 1;
}

static uint32_t skip_raw_string(const struct lexer *lexer, uint32_t quote)
{
	char end[RAW_DELIMITER_BYTES + 2] = ")";
	size_t size = strcspn(lexer->text + quote + 1, "()\" \n");

	if (size > RAW_DELIMITER_BYTES || quote + 1 + size >= lexer->size ||
	    lexer->text[quote + 1 + size] != '(')
		return quote;
	memcpy(end + 1, lexer->text + quote + 1, size);
	end[size + 1] = '"';
	return skip_past(lexer, quote + 1 + size, end, size + 2);
}

static uint32_t skip_word(const struct lexer *lexer, uint32_t start)
{
	const char *text = lexer->text;
	bool is_number = isdigit((unsigned char)text[start]);
	uint32_t at = start + 1;

	while (at < lexer->size &&
	       (is_word_byte(text[at]) ||
		(is_number &&
		 (text[at] == '.' || (text[at] == '\'' && is_word_byte(text[at + 1]))))))
		at++;
	if (at < lexer->size && text[at] == '"' &&
	    span_is_one_of(text, (struct span){ start, at }, "R LR uR UR u8R"))
		return skip_raw_string(lexer, at);
	return at;
}

/* Pairs are joined where a space between them would change the meaning. */
static uint32_t skip_token(const struct lexer *lexer, uint32_t at)
{
	const char *text = lexer->text + at;

	if (is_word_byte(*text))
		return skip_word(lexer, at);
	if (*text == '"' || *text == '\'')
		return skip_quoted(lexer, at);
	if (at + 1 < lexer->size &&
	    ((text[1] == *text && strchr(":+-&|=#", *text)) || (*text == '-' && text[1] == '>')))
		return at + 2;
	return at + 1;
}

static void count_nesting(struct lexer *lexer, char first)
{
	lexer->braces += (first == '{') - (first == '}');
	lexer->parentheses += (first == '(') - (first == ')');
	lexer->statements += first == ';' || first == '}';
}

static void end_branch(struct lexer *lexer, struct conditional *conditional)
{
	bool is_whole = lexer->braces == conditional->braces &&
			lexer->parentheses == conditional->parentheses &&
			lexer->statements > conditional->statements;

	if (conditional->has_live_branch && !is_whole) {
		for (size_t at = conditional->first_token; at < lexer->tokens->count; at++)
			lexer->tokens->items[at].is_hidden = true;
		lexer->braces = conditional->braces;
		lexer->parentheses = conditional->parentheses;
	}
	conditional->has_live_branch |= !conditional->is_dead;
	lexer->dead_count -= conditional->is_dead;
}

static void begin_branch(struct lexer *lexer, struct conditional *conditional, bool is_dead)
{
	conditional->first_token = lexer->tokens->count;
	conditional->braces = lexer->braces;
	conditional->parentheses = lexer->parentheses;
	conditional->statements = lexer->statements;
	conditional->is_dead = is_dead;
	lexer->dead_count += is_dead;
}

static void end_conditional(struct lexer *lexer)
{
	const struct conditional *ended = &lexer->conditionals.items[--lexer->conditionals.count];

	if (!ended->has_live_branch)
		lexer->tokens->count = ended->opening_token;
}

/* The directive's tokens are the last, from `first` on. */
static void end_directive(struct lexer *lexer, size_t first)
{
	const struct token *tokens = lexer->tokens->items + first;
	size_t count = lexer->tokens->count - first;
	struct span word = tokens[count > 1].span;
	bool opens = span_is_one_of(lexer->text, word, "if ifdef ifndef");
	bool turns = span_is_one_of(lexer->text, word, "else elif elifdef elifndef");
	bool closes = span_is(lexer->text, word, "endif");
	bool is_dead = count == 3 && span_is(lexer->text, tokens[2].span, "0");

	/* A piece of a file may begin inside a conditional. */
	if (opens || (turns && !lexer->conditionals.count))
		*LIST_ADD(&lexer->conditionals) = (struct conditional){ first,
									.has_live_branch = turns };
	else if (lexer->conditionals.count && (turns || closes))
		end_branch(lexer, &lexer->conditionals.items[lexer->conditionals.count - 1]);
	if (lexer->dead_count)
		lexer->tokens->count = first;
	if (opens || turns)
		begin_branch(lexer, &lexer->conditionals.items[lexer->conditionals.count - 1],
			     is_dead);
	if (closes && lexer->conditionals.count)
		end_conditional(lexer);
}

/* Steps over white space and comments, but not past the end of a line. */
static uint32_t skip_blanks(const struct lexer *lexer, uint32_t at)
{
	while (at < lexer->size) {
		const char *text = lexer->text + at;

		if ((unsigned char)*text <= ' ' && *text != '\n')
			at++;
		else if (*text == '/' && text[1] == '*' && at + 2 <= lexer->size)
			at = skip_past(lexer, at + 2, "*/", 2);
		else if (*text == '/' && text[1] == '/')
			at = skip_line_comment(lexer, at);
		else if (splice_size(text))
			at += splice_size(text);
		else
			break;
	}
	return at;
}

static uint32_t lex_line(struct lexer *lexer, uint32_t at)
{
	struct token_list *tokens = lexer->tokens;
	size_t first = tokens->count;

	at = skip_blanks(lexer, at);
	bool is_directive = at < lexer->size && lexer->text[at] == '#';
	for (uint32_t end; at < lexer->size && lexer->text[at] != '\n';
	     at = skip_blanks(lexer, end)) {
		end = skip_token(lexer, at);
		if (lexer->dead_count && !is_directive)
			continue;
		if (!is_directive)
			count_nesting(lexer, lexer->text[at]);
		if (tokens->count == tokens->capacity)
			tokens->items = mem_extend(tokens->items, tokens->count, &tokens->capacity,
						   sizeof(*tokens->items));
		tokens->items[tokens->count] = (struct token){
			.span = { at, end },
			.is_directive = is_directive,
			.is_hidden = is_directive,
			.starts_directive = is_directive && tokens->count == first,
		};
		tokens->count++;
	}
	if (is_directive)
		end_directive(lexer, first);
	return at + 1;
}

void c_lex(const char *text, uint32_t size, struct token_list *out)
{
	struct lexer lexer = { .text = text, .size = size, .tokens = out };

	for (uint32_t at = 0; at < size;)
		at = lex_line(&lexer, at);
	free(lexer.conditionals.items);
}

bool c_is_keyword(const char *text, struct span word)
{
	return span_is_one_of(
		text, word,
		"if else for while do switch case default break continue return goto sizeof void "
		"char short int long float double signed unsigned bool const volatile static "
		"extern inline register auto struct union enum typedef catch try throw constexpr "
		"noexcept decltype template typename using __attribute__");
}

bool c_looks_like_macro(const char *text, struct span word)
{
	bool has_capital = false;

	for (uint32_t at = word.start; at < word.end; at++) {
		if (!isupper((unsigned char)text[at]) && text[at] != '_' &&
		    !(at > word.start && isdigit((unsigned char)text[at])))
			return false;
		has_capital |= isupper((unsigned char)text[at]) != 0;
	}
	return has_capital && span_size(word) > 2;
}

size_t c_closing(const char *text, const struct token_list *tokens, size_t at)
{
	char opening = c_punctuation(text, tokens, at), closing = opening == '(' ? ')' : '}';

	for (size_t depth = 0; at < tokens->count; at++) {
		char mark = c_punctuation(text, tokens, at);

		depth += (mark == opening) - (mark == closing);
		if (!depth)
			break;
	}
	return at;
}
