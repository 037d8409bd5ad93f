/*
 * One spelling for each source function, whichever compiler or profiler wrote its name.
 *
 *   parse                       parse.part.0.cold, parse+0x1f, parse@@V2, parse_[k]
 *   ns::Map::find               int ns::Map<int>::find[abi:cxx11](int) const, or its symbol
 *   krate::Type::fmt            <krate::Type<T> as Trait>::fmt, or its symbol in either mangling
 *   gopkg.in/yaml.v3.Node.Get   gopkg.in/yaml%2ev3.(*Node[...]).Get
 *   Shop.buy                    Shop.lambda$buy$0, "Shop.buy (shop.py:12)", py::Shop.buy:shop.py
 *   buy                         "JS:*buy shop.js:12:3", whatever the tier
 *
 * Lambdas and closures take the name of the function that encloses them. A PLT stub is memcpy@plt.
 * Names in brackets such as [unknown], unnamed functions such as libz.so.1+0x00003a40, and text
 * that is in none of these forms stay as they are. Normalising twice changes nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* All zeros is ready for use, and one struct serves any number of calls. */
struct name {
	struct buf text; /* never empty */
	/*
	 * What tells overloads apart: "(int, char const*) const", or "as core::fmt::Debug" in Rust.
	 * Empty for templates, whose instances are one function.
	 */
	struct buf parameters;
	struct buf file; /* where the raw name held one, as those of JIT code do */
	uint32_t line;
	bool is_kernel;	 /* it was marked _[k] */
	bool is_closure; /* a lambda or closure inside the function named */
	bool is_part;	 /* a closure, or a piece that the compiler split off (.cold, .part) */
};

void name_clear(struct name *name);

/*
 * Replaces the contents of name; read its fields with buf_text. is_go says that raw is known to be
 * Go's, where main.cold is a function of its own.
 */
void name_parse(struct name *name, const char *raw, bool is_go);
/* Whether the frames of this module (schema/wire.h) were named by a language runtime. */
bool name_is_of_runtime(const char *module);
/* As name_parse, for such a frame. No other language's rules apply, so Encoder.default stays. */
void name_parse_runtime(struct name *name, const char *raw, const char *module);
/* Only the text, for the caller to free. */
char *name_normalise(const char *raw);

/* The name of a function without a symbol. Its eight digits tell it from symbol+offset. */
char *name_of_unnamed(const char *module, uint64_t function_start);
/* Whether name is of that form, and if so its function start. */
bool name_is_unnamed(const char *name, uint64_t *function_start);
