/* What a process and its binary say about their service and release. */
#include "agent/process/claim.h"
#include "collector/ingest.h"
#include "tests/fuzz/fuzz.h"

#define ADD_LITERAL(text) fuzz_add(text, sizeof(text) - 1)

void fuzz_seed(void)
{
	ADD_LITERAL("OTEL_SERVICE_NAME=shop\0DD_VERSION=2\0DD_TAGS=service:a,git.commit.sha:ab\0"
		    "OTEL_RESOURCE_ATTRIBUTES=service.version=1%2E2,service.name=b\0");
	ADD_LITERAL("\xff Go buildinf:\x08\x02\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x06go1.21\x4f"
		    "0123456789abcdefpath\ta/b\nmod\ta/b\tv1.0\t\nbuild\tvcs.revision=abcd\n"
		    "0123456789abcdef");
	ADD_LITERAL("\4\0\0\0\x20\0\0\0\x7e\x1a\xfe\xca"
		    "FDO\0{\"name\":\"shop\",\"version\":\"1.2\"}\0");
	ADD_LITERAL("/system.slice/shop@1.service/docker-0123456789abcdef0123456789abcdef"
		    "0123456789abcdef0123456789abcdef.scope");
}

static void check_label(const char *text)
{
	assert(!text || !ingest_check_label("service", text, NULL));
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_FREE char *cgroup = xstrndup((const char *)data, size);
	AUTO_FREE char *unit = claim_unit(cgroup), *container = claim_container(cgroup);
	struct claim claims[4] = {};

	check_label(unit);
	check_label(container);
	claim_from_environment((const char *)data, size, &claims[0], &claims[1]);
	claim_from_go(data, size, &claims[2]);
	claim_from_package_note(data, size, &claims[3]);
	for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
		check_label(claims[i].service);
		check_label(claims[i].release);
		claim_clear(&claims[i]);
	}
}
