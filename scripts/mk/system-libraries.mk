# SYSTEM_LIBS=1: links the libraries that $(CC) finds, and downloads nothing.

PKG_CONFIG ?= pkg-config
COMPILER := $(CC)

# $(call links,HEADER,FLAGS[,EXPRESSION]) is not empty if a program with these can be built.
links = $(shell echo 'int main(void) { return $(or $3,0); }' | $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
	-include $1 -xc - -xnone $2 -o /dev/null 2>/dev/null && echo yes)

# Each is PACKAGE:HEADER:LIBRARY, with the package named as pkg-config names it.
ifeq ($(HOST_MODE),1)
REQUIRED := libdw:elfutils/libdw.h:dw libelf:gelf.h:elf zlib:zlib.h:z liblzma:lzma.h:lzma \
	libiberty:libiberty/demangle.h:iberty libtraceevent:traceevent/event-parse.h:traceevent \
	libipt:intel-pt.h:ipt libdeflate:libdeflate.h:deflate libzstd:zstd.h:zstd \
	capstone:capstone/capstone.h:capstone

# libunwind serves ARM's EXIDX tables and PERFLET_PLAIN_UNWIND. A distribution has it for its own
# architecture at most, and the others' glue is left out. The glue needs version 1.7.
unwinder_link = -lunwind-$($1.libunwind) -lunwind
has_unwinder = $(call links,libunwind-$($1.libunwind).h,$(call unwinder_link,$1),\
	unw_get_proc_info_in_range == (void *)main)
UNWOUND := $(if $(call has_unwinder,$(ARCH)),$(ARCH))
NOT_UNWOUND := $(filter-out $(UNWOUND),$(ARCHITECTURES))
HOST_SOURCES := $(filter-out $(NOT_UNWOUND:%=src/host/unwind/tables/libunwind_%.c),$(HOST_SOURCES))
HOST_LINK := $(foreach a,$(UNWOUND),$(call unwinder_link,$a)) \
	$(foreach r,$(REQUIRED),-l$(word 3,$(subst :, ,$r)))
endif

require = $(if $(call links,$(word 2,$1),-l$(word 3,$1)),,$(error $(CC) does not find \
	$(word 1,$1) ($(word 2,$1), -l$(word 3,$1)): install it; HOST_MODE=0 needs no library))

CORE_READY := $(WORK)/libraries.checked
$(CORE_READY): $(WORK)/toolchain $(WORK)/flags
	$(foreach r,$(REQUIRED),$(call require,$(subst :, ,$r)))
	@$(if $(filter arm,$(NOT_UNWOUND)),echo "note: without libunwind for arm this build reads no EXIDX tables")
	@touch $@

PACKAGES := $(foreach r,$(REQUIRED),$(firstword $(subst :, ,$r))) $(if $(UNWOUND),libunwind)
LIBRARY_VERSIONS = $(shell for package in $(PACKAGES); do printf '%s%s %s' "$$comma" $$package \
	"$$($(PKG_CONFIG) --modversion $$package 2>/dev/null || echo system)"; comma=', '; done)
