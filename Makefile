# The one entry to the build. docs/building.md has the details.
#
#   make                      build/perflet, for this machine
#   make ARCH=A               build/A/perflet
#   make ARCH=A HOST_MODE=0   build/A-device/perflet, which only records
#   make SANITIZE=1           build/sanitize/perflet, with ASan and UBSan
#   make SYSTEM_LIBS=1        build/system/perflet, with the libraries that $(CC) finds
#   make demo | test | unit [T=name] | lint [FILES=...] | bench | fuzz | install | dist | clean

VERSION := 0.1.0

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

include scripts/mk/config.mk
include scripts/mk/packing.mk
include scripts/mk/sources.mk
include scripts/mk/libraries.mk
include scripts/mk/compile.mk
include scripts/mk/unit.mk
include scripts/mk/fuzzer.mk
include $(wildcard scripts/mk/goals/*.mk)

.PHONY: all clean
all: $(BINARY)

clean:
	rm -rf build compile_commands.json
