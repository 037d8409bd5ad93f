#include "store/migrate/migrate.h"

#include "store/audit.h"
#include "store/clickhouse/leases.h"
#include "store/clickhouse/view.h"
#include "store/migrate/copier.h"

/* Each step reads the folder at one moment, and is short enough to let its log be emptied. */
static void begin_step(struct copier *copier)
{
	db_begin(copier->db, DB_READ);
	ch_begin(copier->ch, CH_SLOW);
}

static int end_step(struct copier *copier, struct error *error)
{
	int target_err = ch_end(copier->ch, error);

	return db_end(copier->db, error) ?: target_err;
}

static int run_step(struct copier *copier, void (*step)(struct copier *copier), struct error *error)
{
	begin_step(copier);
	step(copier);
	return end_step(copier, error);
}

static void mark_unfinished(struct ch *ch, bool is_unfinished)
{
	struct fact mark = facts_get(&ch_view_take(ch)->marks, FACT_MARK, "", MARK_MIGRATING);

	facts_move_mark(ch, MARK_MIGRATING, mark.version, is_unfinished);
}

static void take_target(struct copier *copier)
{
	struct ch *ch = copier->ch;
	AUTO_CLEAR(service_list) struct service_list services = {};

	if (ch_get(ch, "SELECT count() FROM slices") || ch_get(ch, "SELECT count() FROM folded"))
		ch_fail(ch, -EEXIST,
			"%s has taken samples of its own, which a copy would replace; name a new database",
			ch->url);
	if (ch_has_holders(ch))
		ch_fail(ch, -EBUSY, "a collector is using %s; stop it until the copy is complete",
			ch->url);
	store_list_services(copier->target, &services, NULL);
	LIST_EACH(service, &services)
		if (!db_get(copier->db, "SELECT 1 FROM services WHERE name = ?",
			    TEXT(service->name)))
			ch_fail(ch, -EEXIST,
				"%s has the service %s, which %s lacks; name a new database",
				ch->url, service->name, copier->db->location);
	if (!copier->db->err)
		mark_unfinished(ch, true);
}

static void release_target(struct copier *copier)
{
	mark_unfinished(copier->ch, false);
}

/* `digest` was taken before the copy, so a period that changes meanwhile is copied again. */
static int migrate_period(struct copier *copier, const char *service, struct period_total period,
			  const struct facts *done, struct migration_report *report,
			  struct error *error)
{
	char name[HASH64_TEXT_SIZE];
	struct fact fact = facts_get(done, FACT_MIGRATED, service, fact_id(period.start, name));

	if (fact.version && (uint64_t)fact.numbers[0] == period.digest) {
		report->periods_kept += period.digest != 0;
		return 0;
	}
	begin_step(copier);
	/* Until it is verified, it matches no digest. */
	fact.numbers[0] = (int64_t)~period.digest;
	fact.version = ch_stamp(copier->ch, fact.version);
	facts_write_one(copier->ch, fact);
	copy_period(copier, service, period.start);
	fact.numbers[0] = (int64_t)period.digest;
	fact.version = ch_stamp(copier->ch, fact.version);
	if (!copier->db->err)
		facts_write_one(copier->ch, fact);
	report->periods_copied += period.digest != 0;
	return end_step(copier, error);
}

/* What has expired in the folder since an earlier run is copied as empty. */
static void add_expired(const struct facts *done, struct period_list *periods)
{
	AUTO_CLEAR(idmap) struct idmap present = {};

	LIST_EACH(period, periods)
		idmap_add(&present, (uint64_t)period->start, 0);
	LIST_EACH(fact, done) {
		uint64_t start = strtoull(fact->name, NULL, 16);

		if (idmap_get(&present, start) == IDMAP_NONE)
			LIST_ADD(periods)->start = (int64_t)start;
	}
}

static int migrate_service(struct copier *copier, const char *service,
			   struct migration_report *report, struct error *error)
{
	AUTO_CLEAR(period_list) struct period_list periods = {};
	AUTO_CLEAR(facts) struct facts done = {};

	begin_step(copier);
	facts_read(copier->ch, &done, "kind = %d AND scope = %s", FACT_MIGRATED,
		   ch_quote(copier->ch, service));
	audit_list_periods(copier->source, service, &periods, NULL);
	add_expired(&done, &periods);

	int err = end_step(copier, error);
	for (size_t i = 0; !err && i < periods.count; i++) {
		err = migrate_period(copier, service, periods.items[i], &done, report, error);
		report->samples += periods.items[i].samples;
	}
	return err;
}

static int migrate_samples(struct copier *copier, const struct migration_progress *progress,
			   struct migration_report *report, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	int err = store_list_services(copier->source, &services, error);

	for (size_t i = 0; !err && i < services.count; i++) {
		err = migrate_service(copier, services.items[i].name, report, error);
		if (!err)
			progress->service_done(progress->context, services.items[i].name, i + 1,
					       services.count);
	}
	report->services = services.count;
	return err;
}

/* Differs once anything has been added to the folder. */
static int read_revision(struct db *db, int64_t *out, struct error *error)
{
	db_begin(db, DB_READ);
	*out = db_get(db, "SELECT revision + (SELECT total(revision) FROM collections)"
			  " + (SELECT total(quality) FROM symbols) FROM store");
	return db_end(db, error);
}

static int migrate_all(struct copier *copier, const struct migration_progress *progress,
		       struct migration_report *report, struct error *error)
{
	static void (*const steps[])(struct copier * copier) = { copy_marks, copy_window_ids,
								 copy_functions, copy_symbols,
								 copy_catalog };
	bool was_served = sqlite_is_served(copier->db);
	int64_t before, after;
	int err = read_revision(copier->db, &before, error) ?: run_step(copier, take_target, error);

	if (!err)
		err = migrate_samples(copier, progress, report, error);
	for (size_t i = 0; !err && i < ARRAY_SIZE(steps); i++)
		err = run_step(copier, steps[i], error);
	if (err)
		return err;
	begin_step(copier);
	report->records = copy_records(copier);
	err = end_step(copier, error) ?: read_revision(copier->db, &after, error);
	report->is_complete = !err && after == before && !was_served &&
			      !sqlite_is_served(copier->db);
	return report->is_complete ? run_step(copier, release_target, error) : err;
}

int store_migrate(const char *folder, const struct store_options *target_options,
		  const struct migration_progress *progress, struct migration_report *out,
		  struct error *error)
{
	AUTO(store) struct store *source = NULL;
	AUTO(store) struct store *target = NULL;
	struct store_options options = *target_options;
	int err = store_open(&(struct store_options){ folder }, &source, error);

	if (err)
		return err;
	options.create = options.may_be_migrating = true;
	options.layout = store_layout(source);
	err = store_open(&options, &target, error);
	if (err)
		return err;
	*out = (struct migration_report){};
	return migrate_all(&(struct copier){ source, target, source->sqlite, target->clickhouse },
			   progress, out, error);
}

int store_create_tables(const struct store_options *options, struct error *error)
{
	struct store_options creating = *options;
	AUTO(ch) struct ch *ch = NULL;

	creating.create = creating.may_be_migrating = creating.completes_tables = true;
	return ch_open(&creating, &ch, error);
}
