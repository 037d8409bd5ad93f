/*
 * A linkage name says everything, but gcc writes none for C++ functions that are local to a unit.
 * Theirs is put together from the entries around them, spelled as the demangler would spell it.
 */
#include "profile/symbols/dwarf_names.h"

#include <dwarf.h>
#include <string.h>

#include "base/text.h"
#include "profile/symbols/name_forms.h"

/* Damaged references can form a loop. Real chains, of copies, scopes or types, are short. */
#define MAX_LINKS 32

static bool follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute value;
	Dwarf_Die found;

	if (!dwarf_formref_die(dwarf_attr(die, attribute, &value), &found))
		return false;
	*target = found;
	return true;
}

Dwarf_Die dwarf_declaration(Dwarf_Die *die)
{
	Dwarf_Die at = *die;

	for (int links = 0; links < MAX_LINKS; links++)
		if (!follow(&at, DW_AT_abstract_origin, &at) &&
		    !follow(&at, DW_AT_specification, &at) && !follow(&at, DW_AT_signature, &at))
			break;
	return at;
}

static int unit_language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

enum language dwarf_language(Dwarf_Die *declaration, Dwarf_Die *code)
{
	/* DWARF 6 numbers C++17, 20 and 23; elfutils does not name them yet. */
	enum { CXX_17 = 0x2a, CXX_20 = 0x2b, CXX_23 = 0x3a };
	int language = unit_language(declaration);

	switch (language < 0 ? unit_language(code) : language) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case CXX_17:
	case CXX_20:
	case CXX_23:
		return LANGUAGE_CXX;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	default:
		return LANGUAGE_C;
	}
}

static const char *read_text(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

static const char *mangled_name(Dwarf_Die *die)
{
	const char *name = read_text(die, DW_AT_linkage_name) ?:
				   read_text(die, DW_AT_MIPS_linkage_name);

	return name && (text_starts_with(name, "_Z") || text_starts_with(name, "_R")) ? name : NULL;
}

/*
 * Appends "ns::Type::name". Anonymous namespaces and enclosing functions are left out. Template
 * arguments can hold anything, such as '>', so unless they are wanted they become "<>".
 */
static void add_qualified(struct dwarf_nesting *nesting, Dwarf_Die *die, bool with_arguments,
			  int links, struct buf *out)
{
	Dwarf_Die declaration = dwarf_declaration(die), parent;
	size_t start = out->size;

	if (links < MAX_LINKS && dwarf_nesting_parent(nesting, &declaration, &parent) &&
	    dwarf_tag(&parent) != DW_TAG_subprogram)
		add_qualified(nesting, &parent, with_arguments, links + 1, out);

	const char *name = dwarf_diename(&declaration);
	if (!name)
		return;
	buf_add_text(out, out->size > start ? "::" : "");

	size_t length = strcspn(name, "<");
	if (with_arguments || !length || !name[length] || text_starts_with(name, "operator<"))
		buf_add_text(out, name);
	else
		buf_printf(out, "%.*s<>", (int)length, name);
}

static const char *builtin_name(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	return name;
}

/* What a type adds after the type that it refers to; NULL if it stands alone. */
static const char *type_suffix(int tag, bool is_outermost)
{
	switch (tag) {
	case DW_TAG_pointer_type:
	case DW_TAG_array_type:
		return "*";
	case DW_TAG_reference_type:
		return "&";
	case DW_TAG_rvalue_reference_type:
		return "&&";
	case DW_TAG_const_type:
		return is_outermost ? "" : " const";
	case DW_TAG_subroutine_type:
		return " ()";
	case DW_TAG_typedef:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
		return "";
	default:
		return NULL;
	}
}

static void add_type_of(struct dwarf_nesting *nesting, Dwarf_Die *die, bool is_outermost, int links,
			struct buf *out)
{
	Dwarf_Die type;

	if (links == MAX_LINKS || !follow(die, DW_AT_type, &type)) {
		buf_add_text(out, "void");
		return;
	}

	const char *suffix = type_suffix(dwarf_tag(&type), is_outermost);
	if (suffix) {
		add_type_of(nesting, &type, is_outermost && !*suffix, links + 1, out);
		buf_add_text(out, suffix);
	} else if (dwarf_tag(&type) == DW_TAG_base_type) {
		buf_add_text(out, builtin_name(dwarf_diename(&type) ?: ""));
	} else {
		add_qualified(nesting, &type, true, 0, out);
	}
}

static void add_parameters(struct dwarf_nesting *nesting, Dwarf_Die *declaration, struct buf *out)
{
	AUTO_CLEAR(buf) struct buf this_type = {};
	const char *separator = "";
	Dwarf_Die child;

	buf_add_u8(out, '(');
	for (int at_end = dwarf_child(declaration, &child); !at_end;
	     at_end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (dwarf_hasattr(&child, DW_AT_artificial)) {
			add_type_of(nesting, &child, true, 0, &this_type);
			continue;
		}
		buf_add_text(out, separator);
		add_type_of(nesting, &child, true, 0, out);
		separator = ", ";
	}
	buf_add_text(out, text_ends_with(buf_text(&this_type), " const*") ? ") const" : ")");
}

/* The function in whose body die is declared, and whether a lambda's type lies between them. */
static bool find_enclosing(struct dwarf_nesting *nesting, Dwarf_Die die, Dwarf_Die *function,
			   bool *is_lambda)
{
	for (int links = 0; links < MAX_LINKS && dwarf_nesting_parent(nesting, &die, function);
	     links++) {
		const char *name = dwarf_diename(function);

		if (dwarf_tag(function) == DW_TAG_subprogram)
			return true;
		*is_lambda |= !name || text_starts_with(name, "<lambda");
		die = *function;
	}
	return false;
}

static void spell_function(struct dwarf_nesting *nesting, Dwarf_Die *die, enum language language,
			   int links, struct buf *out)
{
	Dwarf_Die declaration = dwarf_declaration(die), enclosing;
	const char *mangled = mangled_name(die);
	bool is_lambda = false;

	if (mangled && name_demangle(mangled, out))
		return;
	if (links < MAX_LINKS && find_enclosing(nesting, declaration, &enclosing, &is_lambda)) {
		spell_function(nesting, &enclosing, language, links + 1, out);
		buf_add_text(out, is_lambda ? "::{lambda}" : "::");
		if (is_lambda)
			return;
	}
	add_qualified(nesting, &declaration, false, 0, out);
	/* An external one without a linkage name is extern "C"; a template's do not count. */
	if (language == LANGUAGE_CXX && !dwarf_hasattr(&declaration, DW_AT_external) &&
	    !strstr(buf_text(out), "<>"))
		add_parameters(nesting, &declaration, out);
}

bool dwarf_read_name(struct dwarf_nesting *nesting, Dwarf_Die *die, enum language language,
		     struct name *name)
{
	AUTO_CLEAR(buf) struct buf spelled = {};
	const char *mangled = mangled_name(die), *plain = dwarf_diename(die);

	if (mangled)
		name_parse(name, mangled, false);
	/* The demangler gives up on a few names, such as those of some conversion templates. */
	if (mangled && (!plain || strcmp(buf_text(&name->text), mangled) != 0))
		return true;
	if (!plain || !*plain)
		return false;
	if (language == LANGUAGE_CXX || language == LANGUAGE_RUST)
		spell_function(nesting, die, language, 0, &spelled);
	name_parse(name, spelled.size ? buf_text(&spelled) : plain, language == LANGUAGE_GO);
	return true;
}

/* Appends the parts of a path, leaving out "." and resolving "..". */
static void add_path(struct buf *out, const char *path)
{
	if (*path == '/' && !out->size)
		buf_add_u8(out, '/');
	for (size_t length; path += strspn(path, "/"), (length = strcspn(path, "/"));
	     path += length) {
		const char *text = buf_text(out), *slash = strrchr(text, '/');
		const char *last = slash ? slash + 1 : text;

		if (length == 1 && *path == '.')
			continue;
		if (length == 2 && !memcmp(path, "..", 2) && *last && strcmp(last, "..") != 0) {
			out->size = slash ? MAX(slash - text, 1) : 0;
			continue;
		}
		if (*last)
			buf_add_u8(out, '/');
		buf_add(out, path, length);
	}
}

static bool needs_folder(const char *file, const char *folder)
{
	/* -fdebug-prefix-map=ROOT=. turns both from absolute paths into ones that start at ROOT. */
	if (*file == '/' || (text_starts_with(file, "./") && *folder == '.'))
		return false;
	/* libdw has put the unit's folder in front of some relative names already. */
	return !text_starts_with(file, folder) || file[strlen(folder)] != '/';
}

/* dwarf_decl_file takes file 0 for none, though in DWARF 5 it is the unit's own source. */
void dwarf_read_file(Dwarf_Die *die, struct buf *path)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Half version;
	Dwarf_Die unit;

	path->size = 0;
	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!number && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
		return;

	const char *file = dwarf_filesrc(files, number, NULL, NULL);
	const char *folder = read_text(&unit, DW_AT_comp_dir);
	if (!file)
		return;
	if (folder && needs_folder(file, folder))
		add_path(path, folder);
	add_path(path, file);
}

uint32_t dwarf_read_line(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word line;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &line) ? 0 : line;
}
