# Installing and releasing.

PREFIX ?= /usr/local
DIST_ARCHITECTURES ?= $(ARCHITECTURES)

# The device builds that go along with a full build, for --via: its own architecture's, and those
# that have been made in this checkout. A build with the system's libraries may download no musl.
BUILT_DEVICES = $(foreach a,$(ARCHITECTURES),$(if $(wildcard build/$a-device/perflet),$a))
DEVICE_ARCHITECTURES ?= $(if $(MODE)$(FLAVOUR),,$(sort $(ARCH) $(BUILT_DEVICES)))

.PHONY: install uninstall dist release

install: $(BINARY)
	@scripts/install.sh $(BINARY) "$(DESTDIR)$(PREFIX)"
	@set -e; for arch in $(DEVICE_ARCHITECTURES); do \
		$(AFRESH) -u CC make ARCH=$$arch HOST_MODE=0 WERROR=$(WERROR); \
		scripts/install.sh --device build/$$arch-device/perflet "$(DESTDIR)$(PREFIX)" $$arch; \
	done

uninstall:
	@scripts/install.sh --remove "$(DESTDIR)$(PREFIX)"

dist:
	@DEVICE_ONLY='$(foreach a,$(ARCHITECTURES),$(if $($a.device_only),$a))' \
		$(AFRESH) scripts/dist.sh $(VERSION) $(DIST_ARCHITECTURES)

release: $(RELEASE)
