#include "detector/source/parse/language.h"

#include <ctype.h>

#include "base/hash.h"
#include "schema/limits.h"

const struct language *language_of_path(const char *path)
{
	static const struct language *const languages[] = {
		&language_c,	&language_cpp,	      &language_go,
		&language_java, &language_javascript, &language_python,
		&language_rust, &language_tsx,	      &language_typescript,
	};
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < ARRAY_SIZE(languages); i++)
		if (span_is_one_of(dot, (struct span){ 1, strlen(dot) }, languages[i]->extensions))
			return languages[i];
	return NULL;
}

uint64_t language_family(const struct language *language)
{
	return hash_text(language->roles[ROLE_LOOP], 0);
}

bool node_is(TSNode node, const char *types)
{
	if (ts_node_is_null(node))
		return false;

	const char *type = ts_node_type(node);
	return span_is_one_of(type, (struct span){ 0, strlen(type) }, types);
}

TSNode node_field(TSNode node, const char *field)
{
	return ts_node_is_null(node) ? node :
				       ts_node_child_by_field_name(node, field, strlen(field));
}

static TSNode find_child(TSNode node, bool is_from_end)
{
	uint32_t count = ts_node_is_null(node) ? 0 : ts_node_named_child_count(node);

	for (uint32_t i = 0; i < count; i++) {
		TSNode child = ts_node_named_child(node, is_from_end ? count - 1 - i : i);

		if (!ts_node_is_extra(child))
			return child;
	}
	return (TSNode){};
}

TSNode node_first(TSNode node)
{
	return find_child(node, false);
}

TSNode node_last(TSNode node)
{
	return find_child(node, true);
}

struct span node_span(TSNode node)
{
	if (ts_node_is_null(node))
		return (struct span){};
	return (struct span){ ts_node_start_byte(node), ts_node_end_byte(node) };
}

TSNode naming_ancestor(const struct naming *naming, size_t generations)
{
	return generations <= naming->depth ? naming->ancestors[naming->depth - generations] :
					      (TSNode){};
}

void add_on_one_line(struct buf *out, const char *text, struct span span)
{
	for (uint32_t at = span.start; at < span.end && out->size < LIMIT_NAME_BYTES; at++) {
		if (!isspace((unsigned char)text[at]))
			buf_add_u8(out, text[at]);
		else if (out->size && !strchr(" (", out->data[out->size - 1]) &&
			 !isspace((unsigned char)text[at + 1]) && text[at + 1] != ')')
			buf_add_u8(out, ' ');
	}
}

void naming_add(struct naming *naming, TSNode node)
{
	naming->own_name = node_span(node);
	add_on_one_line(&naming->name, naming->text, naming->own_name);
}

void naming_add_parameters(struct naming *naming, TSNode node)
{
	add_on_one_line(&naming->parameters, naming->text, node_span(node));
}

bool naming_from_fields(struct naming *naming)
{
	naming_add(naming, node_field(naming->node, "name"));
	naming_add_parameters(naming, node_field(naming->node, "parameters"));
	return span_size(naming->own_name) && !ts_node_is_null(node_field(naming->node, "body"));
}

bool folder_go_up(char *folder)
{
	size_t length = strlen(folder);

	if (!length)
		return false;
	char *slash = memrchr(folder, '/', length - 1);
	*(slash ? slash + 1 : folder) = 0;
	return true;
}
