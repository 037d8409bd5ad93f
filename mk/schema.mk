# Each back end's SQL migrations as C string literals, in the order of their file names.
GENERATED += $(BUILD)/gen/schema/sqlite_migrations.inc $(BUILD)/gen/schema/clickhouse_migrations.inc

$(BUILD)/gen/schema/%_migrations.inc: $(wildcard schema/*/*.sql)
	$(call say,GEN) sed -s 's/[\\"]/\\&/g; s/.*/"&\\n"/; $$s/$$/,/' \
		$(sort $(wildcard schema/$*/*.sql)) >$@
