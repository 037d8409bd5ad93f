#include "store/clickhouse/builds.h"

#include "base/clock.h"
#include "base/timestamp.h"

#define MAX_BUILDS 65536
/* Retention deletes symbols without news. */
#define MEMORY_S HOUR_S

struct ch_builds {
	struct idmap positions;
	LIST(struct known_build) known;
	int64_t began, asked; /* on the shared clock */
	int64_t due_ns;
};

static void known_build_clear(struct known_build *build)
{
	release_list_clear(&build->releases);
	*build = (struct known_build){};
}

void ch_forget_builds(struct ch *ch)
{
	AUTO_FREE struct ch_builds *builds = MOVE(ch->builds);

	if (!builds)
		return;
	LIST_EACH(build, &builds->known)
		known_build_clear(build);
	free(builds->known.items);
	idmap_clear(&builds->positions);
}

void ch_doubt_builds(struct ch *ch)
{
	if (ch->builds)
		ch->builds->due_ns = 0;
}

/* News may arrive some time after its stamp. */
static void read_news(struct ch *ch, struct ch_builds *builds, int64_t now)
{
	CH_EACH(row, ch, 0, "SELECT DISTINCT scope FROM facts WHERE kind = %d AND version >= %lu",
		FACT_BUILD_NEWS, ch_stamp_at(builds->asked - CH_WRITE_LIMIT_S)) {
		uint32_t at = idmap_get(&builds->positions, ch_name_id(ch_text(&row)));

		if (at != IDMAP_NONE)
			known_build_clear(&builds->known.items[at]);
	}
	if (ch->err)
		return;
	builds->asked = now;
	builds->due_ns = clock_monotonic_ns() + NS_PER_S;
}

struct known_build *ch_recall_build(struct ch *ch, const char *build_id)
{
	int64_t now = ch_now_s(ch);

	if (ch->builds &&
	    (ch->builds->known.count >= MAX_BUILDS || now - ch->builds->began > MEMORY_S))
		ch_forget_builds(ch);
	if (!ch->builds)
		ch->builds = xmemdup(&(struct ch_builds){ .began = now, .asked = now },
				     sizeof(*ch->builds));

	struct ch_builds *builds = ch->builds;
	if (clock_monotonic_ns() >= builds->due_ns)
		read_news(ch, builds, now);

	uint32_t at = idmap_add(&builds->positions, ch_name_id(build_id),
				(uint32_t)builds->known.count);
	return at == builds->known.count ? LIST_ADD(&builds->known) : &builds->known.items[at];
}

struct fact ch_build_news(struct ch *ch, const char *build_id)
{
	ch_doubt_builds(ch);
	return (struct fact){ FACT_BUILD_NEWS, build_id, "", ch_stamp(ch, 0) };
}

static void read_releases(struct ch *ch, const char *build_id, struct release_list *out)
{
	release_list_clear(out);
	CH_EACH(row, ch, 0,
		"SELECT name FROM facts WHERE kind = %d AND scope = %s GROUP BY name"
		" ORDER BY max(version) DESC",
		FACT_BUILD, ch_quote(ch, build_id)) {
		AUTO_FREE char *service = xstrdup(ch_text(&row));
		char *release = service;

		strsep(&release, "\t");
		*LIST_ADD(out) = (struct release){ strtab_keep(&out->texts, service),
						   strtab_keep(&out->texts, release) };
	}
}

int ch_find_build(struct ch *ch, const char *build_id, struct release_list *out,
		  struct error *error)
{
	ch_begin(ch, CH_QUICK);

	struct known_build *build = ch_recall_build(ch, build_id);
	if (!build->has_releases) {
		read_releases(ch, build_id, &build->releases);
		build->has_releases = !ch->err;
	}
	LIST_EACH(release, &build->releases)
		*LIST_ADD(out) = (struct release){ strtab_keep(&out->texts, release->service),
						   strtab_keep(&out->texts, release->name) };
	return ch_end(ch, error);
}
