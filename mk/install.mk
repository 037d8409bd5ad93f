# What is installed, and where. The programs read /etc/stackshift whatever PREFIX is.
BINDIR ?= $(PREFIX)/bin
UNITDIR ?= $(PREFIX)/lib/systemd/system
MANUALS := $(BUILD)/manuals

bin_folder = $(DESTDIR)$(BINDIR)
library_folder = $(DESTDIR)$(PREFIX)/lib/stackshift
unit_folder = $(DESTDIR)$(UNITDIR)
users_folder = $(DESTDIR)$(PREFIX)/lib/sysusers.d
share = $(DESTDIR)$(PREFIX)/share
settings_folder = $(DESTDIR)/etc/stackshift
copy = install -D -m 644 -t

.PHONY: manuals install install-settings uninstall

$(MANUALS)/made: $(PROGRAMS) $(wildcard packaging/manuals/*)
	$(call say,MAN) rm -rf $(@D)/* && python3 -B packaging/manuals/generate.py $(@D) $(PROGRAMS)
	@touch $@

manuals: $(MANUALS)/made ## write the man pages and bash completion from the programs' own help

install: all manuals ## copy the programs, manuals and systemd units to $(DESTDIR)$(PREFIX)
	install -D -m 755 -t '$(bin_folder)' $(PROGRAMS)
	$(if $(JVM_LIBRARY),$(copy) '$(library_folder)' $(JVM_LIBRARY))
	$(copy) '$(share)/man/man1' $(MANUALS)/man1/*
	$(copy) '$(share)/bash-completion/completions' $(MANUALS)/bash/*
	$(copy) '$(share)/doc/stackshift' README.md LICENSE
	$(copy) '$(share)/doc/stackshift/docs' docs/*
	$(copy) '$(share)/stackshift/prometheus' contrib/prometheus/*.rules.yml
	$(copy) '$(users_folder)' packaging/sysusers/*
	$(copy) '$(unit_folder)' packaging/systemd/*
	sed -i 's|=/usr/bin/|=$(BINDIR)/|' '$(unit_folder)'/stackshift.service \
		'$(unit_folder)'/stackshift-agent.service

install-settings: ## create $(DESTDIR)/etc/stackshift, which the units need; keeps what is there
	set -e; for name in agent collector; do \
		install -d -m 755 '$(settings_folder)'/$$name.conf.d; \
		install -d -m 700 '$(settings_folder)'/$$name.credentials; \
		test -e '$(settings_folder)'/$$name.conf || \
			$(copy) '$(settings_folder)' packaging/settings/$$name.conf; \
	done

uninstall: ## remove what install copied; settings and data stay
	set -e; for name in $(notdir $(PROGRAMS)); do \
		rm -f '$(bin_folder)'/$$name '$(unit_folder)'/$$name.service \
			'$(users_folder)'/$$name.conf '$(share)/bash-completion/completions'/$$name; \
	done
	rm -f '$(share)'/man/man1/stackshift.1 '$(share)'/man/man1/stackshift-*.1
	rm -rf '$(share)/doc/stackshift' '$(share)/stackshift' '$(library_folder)'
