# Generates headers, compiles and links.

.PHONY: FORCE
OBJECTS := $(call objects_of,$(SOURCES))
SYSCALL_TABLES := $(RECORDED_ARCHITECTURES:%=$(WORK)/generated/syscalls_%.h)
EMBEDDED := $(BROWSER_SOURCES:src/%=$(WORK)/generated/%.h)
GENERATED := $(WORK)/generated/version.h $(SYSCALL_TABLES) $(EMBEDDED)

COMMON_FLAGS := $(LANGUAGE) $(WARNINGS) $(if $(filter 1,$(WERROR)),-Werror) \
	$(OPTIMIZE) -ffunction-sections -fdata-sections -ffile-prefix-map=$(CURDIR)=.

# What one file needs beyond that. NAME_sse2.c gets the architecture's flags_sse2, and so on.
SAMPLE_PATH := src/format/codec/% src/format/sieve.c src/device/features/sieve/% arch/compare.c \
	arch/$(FOLDER)/native/compare%
HOT_SOURCES := $(patsubst %,src/format/codec/lean/%.c,bit_coder changes lean_model stack_coder \
	tokens) \
	$(wildcard arch/$(FOLDER)/native/compare_*)
COMPACT_SPEED := -O2 -fno-align-functions -fno-align-jumps -fno-align-loops -fno-align-labels
# Full builds too compile for size what runs seldom, or takes little of a sample's time. Of the
# commands and the device's code, that is all but WARM_SOURCES.
WARM_SOURCES := src/cmd/host/pump.c src/device/kernel/events/ring.c \
	src/device/samplers/perf/records.c $(foreach f,drain thinning,src/device/recorder/$f.c) \
	$(foreach f,feed staging,src/device/output/$f.c) \
	$(foreach f,sieve/% rate/% scrub/% deep_stacks/% kernel_symbols/kernel_symbols.c \
		kernel_symbols/kallsyms_scan.c syscalls/syscalls.c waits/waits.c,src/device/features/$f)
COLD_SOURCES := $(filter-out $(WARM_SOURCES),$(filter src/cmd/% src/device/%,$(SOURCES))) \
	src/base/error.c src/base/options.c src/elf/% src/format/kept/% src/format/fetch_layout.c \
	src/read/opening.c src/host/input/transfer/console_log.c \
	$(foreach f,boot bootchart bundle diff packets report svg,src/host/output/$f/%) \
	$(foreach f,event_name.c features.c file_header.c header.c sections.c hiperf_% simpleperf_% \
		file_order.c machine.c symbol_lists.c tracing_data%,src/host/input/perfdata/$f) \
	$(foreach f,common/header_lines.c firefox/document.c flame/flame_% script/data_source.c \
		script/text_records.c table/table.c table/view.c,src/host/output/$f) \
	$(foreach f,naming/host_kernel.c session/logical_events.c session/missing_tally.c \
		stages/calls/% stages/tracepoints/tracepoint_order.c stages/variables/% \
		stages/waits/%,src/host/resolve/$f) \
	src/host/module/find/% src/host/module/names/indirect_symbols.c src/host/module/names/plt.c \
	$(filter-out src/host/isa/x86/%,$(wildcard src/host/isa/*/*.c)) \
	src/host/unwind/walk/kernel_pages.c src/host/unwind/code/start_search.c
# The linker would share the recorder's strings with the host's and its libraries'. Each page of
# those that the recorder then read would count against --memory, with its neighbours.
UNSHARED_CONSTANTS := $(if $(FAST_HEAP),$(filter-out src/host/%,$(SOURCES)))
extension_of = $(lastword $(subst _, ,$(basename $(basename $(notdir $1)))))
file_flags = $(patsubst %,% -fno-lto,$($(ARCH).flags_$(call extension_of,$1))) \
	$(if $(filter src/host/% src/cmd/host/% src/base/static/% tests/unit/host/%,$1),$(HOST_INCLUDES)) \
	$(if $(filter src/base/compact/%,$1),-fno-builtin -fno-lto) \
	$(if $(filter $(COLD_SOURCES),$1),$(if $(FAST_HEAP),-Os)) \
	$(if $(filter $(UNSHARED_CONSTANTS),$1),-fno-merge-constants) \
	$(if $(filter $(HOT_SOURCES),$1),$(if $(STRIPPED),$(COMPACT_SPEED))) \
	$(if $(filter-out $(SAMPLE_PATH),$1),$(if $(STRIPPED),$($(ARCH).flags_device_cold)))

# $(call remember,TEXT) is a recipe that rewrites its target only when the text is new.
differs = $(subst $1,,$2)$(subst $2,,$1)
remember = $(if $(call differs,$(strip $(file <$@)),$(strip $1)),\
	$(shell mkdir -p $(@D))$(file >$@,$1))

$(WORK)/toolchain: FORCE
	$(if $(shell command -v $(firstword $(CC))),,$(error $(CC) is missing: \
		install $(or $(NEEDED_PACKAGES),a C compiler), or run scripts/setup.sh cross))
	@$(call remember,$(CC) $(TARGET_FLAGS) $(shell $(CC) -dumpfullversion -dumpversion))

$(WORK)/flags: FORCE
	@$(call remember,$(TARGET_FLAGS) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) \
		$(if $(STRIPPED),$($(ARCH).flags_device_cold)))

$(LINK_INPUTS): FORCE
	@$(call remember,$(OBJECTS) $(LINK_FLAGS) $(LDFLAGS) $(HOST_LINK) $(LDLIBS) \
		$(if $(PACKED_PARTS),$(PACKING_LINK) $(COMPRESS_CODE)))

define VERSION_HEADER
#define PERFLET_VERSION "$(VERSION)"
#define PERFLET_LIBRARIES "$(LIBRARY_VERSIONS)"
endef

$(WORK)/generated/version.h: FORCE
	@$(call remember,$(VERSION_HEADER))

# The script that --via sends to a board, as a string without its comments and indentation.
$(WORK)/src/cmd/host/via/connection.o: $(WORK)/generated/board_script.h
$(WORK)/generated/board_script.h: src/cmd/host/via/board.sh
	@mkdir -p $(@D)
	$(call say,GEN,$@) sed -E -e '1i #define BOARD_SCRIPT \\' -e 's/^\s+//; /^(#|$$)/d' \
		-e 's/[\\"?]/\\&/g; s/.*/"&\\n" \\/; $$a ""' $< >$@

# src/PATH.js and src/PATH.css become "generated/PATH.js.h" and so on. A script may import any other.
$(EMBEDDED): $(WORK)/generated/%.h: src/% scripts/mk/embed.sh $(filter %.js,$(BROWSER_SOURCES))
	@mkdir -p $(@D)
	@scripts/mk/embed.sh $< >$@

# The partner's table is read through this build's compiler, set up to look like the partner's.
as_partner = -undef $($1.partner_macros) $(if $($1.partner_headers),-nostdinc -I$($1.partner_headers))
NO_PARTNER_HEADERS = { echo "no kernel headers for $*: set $*.partner_headers to their folder," \
	"or its system calls will have numbers only" >&2; echo 'SYSCALL(0, restart_syscall)' >$@; }
$(SYSCALL_TABLES): $(WORK)/generated/syscalls_%.h: scripts/mk/syscalls.sh $(WORK)/toolchain
	@mkdir -p $(@D)
	$(call say,GEN,$@) $< $(CC) $(if $(filter $*,$(FOLDER)),$(TARGET_FLAGS),$(call as_partner,$*)) >$@ \
		$(if $(filter-out $(FOLDER),$*),|| $(NO_PARTNER_HEADERS))

# Where ccache is installed, all checkouts share their objects. It learns what a file includes from
# the compiler's list, so that list must have the system's headers too.
ifeq ($(SYSTEM_LIBS),0)
OBJECT_CACHE := $(if $(shell command -v ccache),\
	CCACHE_DIR='$(shell scripts/cache-dir.sh)/objects' CCACHE_MAXSIZE=2G CCACHE_DEPEND=1 ccache)
endif

# An object's list of dependencies also notes the file's own flags, so that new ones make it stale.
if_flags_changed = $(if $(call differs,$(compiled_with.$1),$(strip $(call file_flags,$1))),FORCE)

.SECONDEXPANSION:
$(call objects_of,$(HOST_SOURCES) $(filter src/base/static/%,$(SOURCES))): $(HOST_READY)
$(WORK)/%.o: %.c $(WORK)/flags $(WORK)/toolchain $(CORE_READY) $$(call if_flags_changed,$$*.c) \
		| $(GENERATED)
	@mkdir -p $(@D)
	$(call say,CC,$<) $(OBJECT_CACHE) $(COMPILER) $(TARGET_FLAGS) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) \
		$(call file_flags,$<) -MD -MP -c $< -o $@ && \
		echo 'compiled_with.$< := $(strip $(call file_flags,$<))' >>$(@:.o=.d)

# A device build is stripped, ready to copy; its symbols stay beside it. A release is stripped
# by the linker, so that its build id does not depend on the paths in the debug information.
RELEASE := $(WORK)/release/perflet
as_linked = $1$(if $(STRIPPED),.debug)
$(call as_linked,$(RELEASE)): private LINK_FLAGS += -s
link = $(PACKING_LINK) $(COMPILER) $(TARGET_FLAGS) $(OPTIMIZE) $(CFLAGS) $(LINK_FLAGS) $(LDFLAGS) \
	$(OBJECTS) $(HOST_LINK) -pthread -lm $(LDLIBS) -o $@.new

$(call as_linked,$(BINARY)) $(call as_linked,$(RELEASE)): $(OBJECTS) $(LINK_INPUTS) $(CORE_READY) \
		$(HOST_READY) $(CONSTANTS_SCRIPT) $(PACKING_SCRIPT)
	@mkdir -p $(@D)
	$(call say,LINK,$@) $(link) && mv $@.new $@

# src/base/compact/constants.c unpacks what gzip packs here, and src/base/packed the code. objcopy is
# heard only if it fails, since it warns of the empty segment that the packed code leaves behind. Only
# a dynamic loader would read .got.plt.
ifdef STRIPPED
$(BINARY) $(RELEASE): %: %.debug
	$(call say,STRIP,$@) $(OBJCOPY) -O binary -j .constants $< $@.constants && \
		$(OBJCOPY) -O binary -j '.packed_*' $< $@.code && \
		if [ -s $@.code ]; then $(COMPRESS_CODE) <$@.code; fi >$@.code.lzma && \
		{ printf '%06d' $$(wc -c <$@.code.lzma) && cat $@.code.lzma && \
			tail -c +$$(($$(wc -c <$@.code) + 1)) $@.constants | gzip -n9; } >$@.gz && \
		{ said=$$($(OBJCOPY) -S -R .comment -R .eh_frame -R .got.plt -R '.packed_*' \
			--update-section .constants=$@.gz $< $@ 2>&1) || ! echo "$$said" >&2; } && \
		rm $@.constants $@.code $@.code.lzma $@.gz
endif

-include $(OBJECTS:.o=.d)

# For clangd and clang-tidy: every file, as the default build would compile it.
ifeq ($(BINARY),build/perflet)
comma := ,
define newline


endef
command_for = {"directory": "$(CURDIR)", "file": "$1", "command": "$(strip clang -nostdlibinc \
	-isystem $(VENDOR)/musl/include $(LANGUAGE) $(WARNINGS) \
	$(call file_flags,$1) -c $1)"}
ALL_COMMANDS = $(foreach f,$(SOURCES),$(call command_for,$f))

all: compile_commands.json
compile_commands.json: FORCE
	@$(call remember,[$(subst } {,}$(comma)$(newline){,$(ALL_COMMANDS))])
endif
