# Chooses source files by their folders and names; no list of files is kept anywhere.

# $(call found,PATTERNS,FOLDERS): the files in them that match, at any depth.
found = $(foreach f,$(sort $(wildcard $(2:%=%/*))),$(filter $1,$f) $(call found,$1,$f))
below = $(call found,%.c,$1)

# NAME.ARCHITECTURE.c and NAME.FAMILY.c are linked only into builds for it, in place of any NAME.c.
OWN_TAGS := $(ARCH) $($(ARCH).family)
OTHER_TAGS := $(filter-out $(OWN_TAGS),$(foreach a,$(ARCHITECTURES),$a $($a.family)))
replaced_among = $(foreach tag,$(OWN_TAGS),$(patsubst %.$(tag).c,%.c,$(filter %.$(tag).c,$1)))
for_this_build = $(filter-out $(foreach tag,$(OTHER_TAGS),%.$(tag).c) $(call replaced_among,$1),\
	$(call with_chosen_features,$1))

RECORDED_ARCHITECTURES := $(FOLDER) $($(ARCH).partner)
DESCRIBED_ARCHITECTURES := $(if $(MODE),$(RECORDED_ARCHITECTURES),$(FOLDERS))

CORE_SOURCES := $(sort $(wildcard arch/*.c $(DESCRIBED_ARCHITECTURES:%=arch/%/*.c))) \
	$(call for_this_build,$(call below,arch/$(FOLDER)/native)) \
	$(filter-out $(if $(STRIPPED),,src/base/compact/%) $(if $(FAST_HEAP),,src/base/static/%),\
		$(call for_this_build,$(call below,src/base src/format src/elf src/read src/device)))
COMMAND_SOURCES := tool.c $(call for_this_build,\
	$(filter-out src/cmd/host/%,$(call below,src/cmd)))
ifeq ($(HOST_MODE),1)
HOST_SOURCES := $(filter-out %/left_out.c,$(call below,src/host src/cmd/host))
BROWSER_SOURCES := $(call found,%.js %.css,src/host/output)
else
COMMAND_SOURCES += $(wildcard src/cmd/host/left_out.c)
endif
SOURCES = $(COMMAND_SOURCES) $(CORE_SOURCES) $(HOST_SOURCES)

objects_of = $(patsubst %.c,$(WORK)/%.o,$1)
