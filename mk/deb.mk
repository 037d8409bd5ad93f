# The Debian packages, and their test in a virtual machine.
DEB_STAGE := $(BUILD)/deb
GUEST := $(BUILD)/guest

.PHONY: deb test-guest

# debian/rules runs in a folder of its own, whose Makefile hands over to this one. With this build's
# flags in place of dpkg's, which harden no more, it finds the objects up to date.
deb: ## build the Debian packages stackshift and stackshift-agent into build/
	@scripts/install-packages build deb
	@$(MAKE) --no-print-directory -j$(JOBS) all manuals
	@rm -rf $(DEB_STAGE) $(BUILD)/*.deb
	@mkdir -p $(DEB_STAGE)/source
	@cp -R debian $(DEB_STAGE)/source
	@printf 'all install install-settings:\n\t$$(MAKE) -C "%s" BUILD=%s $$@\n' '$(CURDIR)' \
		'$(BUILD)' >$(DEB_STAGE)/source/Makefile
	@cd $(DEB_STAGE)/source && MAKEFLAGS= CC='$(CC)' DEB_CFLAGS_SET='$(CFLAGS)' \
		DEB_CPPFLAGS_SET='$(CPPFLAGS)' DEB_LDFLAGS_SET='$(LDFLAGS)' \
		dpkg-buildpackage --build=binary --no-sign --no-check-builddeps >../log 2>&1 || \
		{ cat ../log; exit 1; }
	@cp $(DEB_STAGE)/stackshift_*.deb $(DEB_STAGE)/stackshift-agent_*.deb $(BUILD)
	@ls $(BUILD)/*.deb

test-guest: deb ## lint the packages, and try them on Debian's kernel under QEMU (needs root)
	@scripts/install-packages guest
	@tests/guest/make-root $(GUEST) $(BUILD)/*.deb
	@PYTHONPATH=tests/system STACKSHIFT_BUILD=$(BUILD) \
		python3 -B -m unittest discover --verbose --failfast --start-directory tests/guest
