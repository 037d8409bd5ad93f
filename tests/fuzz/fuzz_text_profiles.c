/* Folded stacks and `perf script`, behind the detection of format, compression and encoding. */
#include "base/compress.h"
#include "profile/formats.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	static const char folded[] = "# a title\r\nmain;libc`read_[k];f(int, char)_[i] 42\r\n"
				     "main;parse 1,234\nswapper;cpu_idle 0.5\n";
	AUTO_CLEAR(buf) struct buf gzip = {}, zstd = {};

	fuzz_add_text(folded);
	fuzz_add("\xff\xfe"
		 "a\0;\0b\0 \0"
		 "7\0",
		 12);
	fuzz_add_text("# event : name = cycles, sample_freq = 99\n"
		      "redis server  8519/8520 [001]  1237.706517:   10101010 cpu-clock:pppH: \n"
		      "\tffffffff81000000 schedule+0x1f ([kernel.kallsyms])\n"
		      "\t    1135 dictFind+0xc (inlined)\n"
		      "\t    1154 main+0x8 (/usr/bin/redis-server)\n\n"
		      "shop 12 1237.8: cycles:u: 4011 [unknown] (/srv/shop (deleted))\n");
	compress_gzip(folded, strlen(folded), &gzip);
	fuzz_add(gzip.data, gzip.size);
	compress_zstd(folded, strlen(folded), 1, &zstd);
	fuzz_add(zstd.data, zstd.size);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(profile) struct profile *profile = NULL;
	struct format_options options = { .max_bytes = 1 << 18 };
	struct format_facts facts;

	if (!format_read(data, size, &options, &profile, &facts, &(struct error){}))
		fuzz_check_profile(profile);
}
