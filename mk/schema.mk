# The SQL migrations as C string literals, in the order of their file names.
GENERATED += $(BUILD)/gen/schema/sqlite_migrations.inc

$(BUILD)/gen/schema/sqlite_migrations.inc: $(sort $(wildcard schema/sqlite/*.sql))
	$(call say,GEN) sed -s 's/[\\"]/\\&/g; s/.*/"&\\n"/; $$s/$$/,/' $^ >$@
