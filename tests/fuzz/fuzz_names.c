#include "profile/names.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	static const char *const seeds[] = {
		"parse.part.0.cold+0x1f_[k]",
		"_ZZNK2ns3MapIiE4findB5cxx11EPKcENKUliE_clEi.isra.0@@V2",
		"int (anonymous namespace)::A<int>::operator<< <char>(int) const [clone .cold]",
		"_ZN4shop3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
		"_RNCNvCs1234_4shop3run0B3_",
		"<&mut [T; 2] as core::fmt::Debug>::fmt::<u8>::{closure#0}",
		"gopkg.in/yaml%2ev3.(*Node[go.shape.int]).Get.func1-fm",
		"Shop$$Lambda$1/0x01.lambda$new$0",
		"py::buy.<locals>.<lambda>:shop.py",
		"buy (shop.py:12)",
		"JS:*buy /app/shop.js:12:3",
	};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		fuzz_add_text(seeds[i]);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_FREE char *raw = xstrndup((const char *)data, size);
	AUTO_FREE char *once = name_normalise(raw), *twice = name_normalise(once);
	AUTO_CLEAR(name) struct name name = {};

	assert(*once && !strcmp(once, twice));
	name_parse(&name, raw, true);
	assert(*buf_text(&name.text));
}
