# Provides the libraries: their flags, and the files whose change means compiling again.
# CORE_ variables serve every build, HOST_ variables host mode.

ifeq ($(SYSTEM_LIBS),1)
include scripts/mk/system-libraries.mk
else

VENDOR := $(WORK)/vendor
LIBC := $(if $(MUSL),musl)
CORE_LIBRARIES := $(LIBC)
ifeq ($(HOST_MODE),1)
UNWINDERS := $(foreach a,$(FOLDERS),$(addprefix libunwind.,$($a.libunwind)))
HOST_LIBRARIES := elfutils zlib zstd libdeflate liblzma $(UNWINDERS) libiberty libtraceevent libipt \
	capstone $(if $(FAST_HEAP),mimalloc)
HOST_LINK := $(HOST_LIBRARIES:%=$(VENDOR)/%/lib/*.a) \
	$(if $(FAST_HEAP),$(addprefix -Xlinker --wrap=,malloc calloc realloc free $($(ARCH).wrapped)))
endif

COMPILER := $(if $(MUSL),$(VENDOR)/musl/bin/musl-gcc,$(CC))
HOST_INCLUDES := $(HOST_LIBRARIES:%=-isystem $(VENDOR)/%/include)
CORE_READY := $(CORE_LIBRARIES:%=$(VENDOR)/%.key)
HOST_READY := $(HOST_LIBRARIES:%=$(VENDOR)/%.key)

LIBRARY_NAMES := $(sort $(basename $(CORE_LIBRARIES) $(HOST_LIBRARIES)))
LIBRARY_VERSIONS = $(shell awk 'index(" $(LIBRARY_NAMES) ", " " $$1 " ") \
	{ printf "%s%s %s", comma, $$1, $$2; comma = ", " }' vendor/lock)

needs = $(filter-out $1,$(LIBC)) $(if $(filter elfutils,$1),zlib zstd)
# musl's own choice is -O2, even when it is configured for size.
VENDOR_FLAGS = $(if $(STRIPPED),$(SMALLEST) $($(ARCH).flags_device_libc),\
	$(if $(filter musl,$1),,-O2 -g1 -fasynchronous-unwind-tables))

# NAME.checked records when the cache was last asked, NAME.key when its answer last changed.
define library_rules
$(VENDOR)/$1.checked: vendor/lock vendor/recipe-tools.sh vendor/recipes/$(basename $1).sh \
		scripts/mk/libraries.mk $(WORK)/toolchain $(patsubst %,$(VENDOR)/%.key,$(call needs,$1)) \
		$(if $(and $(wildcard $(VENDOR)/$1/lib),$(wildcard $(VENDOR)/$1.key)),,FORCE)
	@CC='$(CC) $(TARGET_FLAGS)' AR='$$(AR)' CFLAGS='$(strip $(call VENDOR_FLAGS,$1))' \
		vendor/build.sh $(VENDOR) $1 $(call needs,$1)
	@touch $$@
$(VENDOR)/$1.key: $(VENDOR)/$1.checked ; @:
endef
$(foreach name,$(CORE_LIBRARIES) $(HOST_LIBRARIES),$(eval $(call library_rules,$(name))))

endif

.PHONY: libraries
libraries: $(CORE_READY) $(HOST_READY)
