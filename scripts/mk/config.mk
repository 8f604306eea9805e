# Chooses the architecture, the compiler, the flags and the output folders.

ARCHITECTURES := $(sort $(patsubst arch/%/arch.mk,%,$(wildcard arch/*/arch.mk)))
include $(ARCHITECTURES:%=arch/%/arch.mk)

HOST_MODE ?= 1
SANITIZE ?= 0
SYSTEM_LIBS ?= 0
$(if $(filter 0 1 thread,$(SANITIZE)),,$(error SANITIZE must be 0, 1 or thread, not "$(SANITIZE)"))
$(foreach switch,HOST_MODE SYSTEM_LIBS,\
	$(if $(filter 0 1,$($(switch))),,$(error $(switch) must be 0 or 1, not "$($(switch))")))
include scripts/mk/features.mk
FUZZER := $(filter fuzzer,$(MAKECMDGOALS))
ifneq ($(filter unit unit-programs fuzzer,$(MAKECMDGOALS)),)
override SANITIZE := 1
endif

# $(call say,VERB,FILE) starts a recipe: one short line, or with V=1 the command itself.
say = $(if $(V),,@printf '  %-7s %s\n' $1 $2;)
architectures_of = $(foreach a,$(ARCHITECTURES),$(if $(filter $($a.machines),$1),$a))

# SDKs export an ARCH of their own, so only the command line's counts.
CHOSEN_ARCH := $(if $(filter command line,$(origin ARCH)),$(ARCH))
ifeq ($(origin CC),default)
CC := gcc
DEFAULT_CC := 1
endif
COMPILER_MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
COMPILER_ARCHITECTURES := $(call architectures_of,$(or $(COMPILER_MACHINE),$(shell uname -m)-))
override ARCH := $(or $(CHOSEN_ARCH),$(firstword $(COMPILER_ARCHITECTURES)))
ifneq ($(words $(filter $(ARCH),$(ARCHITECTURES))),1)
$(error no architecture "$(or $(ARCH),$(COMPILER_MACHINE))": set ARCH to one of $(ARCHITECTURES))
endif
ifeq ($(HOST_MODE)$($(ARCH).device_only),11)
$(error $(ARCH) has device builds only: add HOST_MODE=0, and read its recordings on a host)
endif
# A variant of another architecture is built from that one's folder.
FOLDER := $(or $($(ARCH).variant_of),$(ARCH))
FOLDERS := $(foreach a,$(ARCHITECTURES),$(if $($a.variant_of),,$a))
ifeq ($(filter $(ARCH),$(COMPILER_ARCHITECTURES)),)
ifndef DEFAULT_CC
$(error $(CC) does not compile for $(ARCH): leave out either ARCH or CC)
endif
CC := $($(ARCH).triple)-gcc
NEEDED_PACKAGES := $($(ARCH).packages)
endif
ifeq ($(origin AR),default)
AR = $(shell $(CC) -print-prog-name=ar)
endif
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

SANITIZED := $(if $(filter-out 0,$(SANITIZE)),-sanitize)$(if $(filter thread,$(SANITIZE)),-thread)
FLAVOUR := $(if $(filter 1,$(SYSTEM_LIBS)),-system)$(if $(FUZZER),-fuzz,$(SANITIZED))
MODE := $(if $(filter 0,$(HOST_MODE)),-device)
CONFIG := $(ARCH)$(MODE)$(FLAVOUR)
WORK := build/work/$(CONFIG)
# Builds with different features share their objects, and differ in what is linked.
PRODUCT := $(if $(FEATURES_CHOSEN),$(ARCH)-minimal$(FLAVOUR),$(CONFIG))
BINARY := build/$(if $(CHOSEN_ARCH)$(MODE),$(PRODUCT)/,$(FLAVOUR:-%=%/))perflet
LINK_INPUTS := $(WORK)/link-inputs$(if $(FEATURES_CHOSEN),-minimal)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
	-Wundef -Wpointer-arith -Wwrite-strings -Wold-style-definition -Wimplicit-fallthrough
LANGUAGE := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Isrc -I. -I$(WORK)
LINK_FLAGS := -Wl,--gc-sections -Wl,--build-id=sha1 -Wl,-z,noexecstack

ifeq ($(SYSTEM_LIBS),1)
# The distribution chooses the instruction set and the hardening, and its compiler the warnings.
WERROR ?= 0
else
WERROR ?= 1
TARGET_FLAGS := $($(ARCH).flags)
endif

ifeq ($(FLAVOUR),)
MUSL := 1
FAST_HEAP := $(if $(MODE),,1)
TARGET_FLAGS += -fno-pie -fno-stack-protector
endif

ifeq ($(SANITIZE),1)
OPTIMIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
else ifeq ($(SANITIZE),thread)
OPTIMIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=thread
else ifeq ($(CONFIG),$(ARCH)-device)
SMALLEST := $(shell $(CC) -Oz -E -xc /dev/null >/dev/null 2>&1 && echo -Oz || echo -Os)
OPTIMIZE := $(SMALLEST) -g -flto -flto-partition=one -fmerge-all-constants \
	-fno-asynchronous-unwind-tables -fno-unwind-tables $($(ARCH).flags_device)
# With its usual common-page-size, the linker pads the file with up to a page before the data.
LINK_FLAGS += -Wl,-z,norelro -Wl,-z,noseparate-code -Wl,-z,common-page-size=16
# The link compiles the code, so it needs these too for unused parts to be dropped.
LINK_FLAGS += -ffunction-sections -fdata-sections
# Nothing runs before main() or after it, so crt1.o is the only start file that is needed.
LINK_FLAGS += -nostartfiles -l:crt1.o
CONSTANTS_SCRIPT := scripts/mk/packed-constants.ld
LINK_FLAGS += -Wl,-T,$(CONSTANTS_SCRIPT)
STRIPPED := 1
else
# Nothing unwinds in a running perflet, so a static one keeps its tables with its debug information.
OPTIMIZE := -O2 -fno-align-jumps -g \
	$(if $(MUSL),-fno-asynchronous-unwind-tables -fno-unwind-tables,-fasynchronous-unwind-tables)
LINK_FLAGS += -Wl,--eh-frame-hdr
endif
