# Which code a device build stores compressed. docs/building.md says why, and src/base/packed how.

# The parts, in the order in which they are stored. To unpack one is to unpack those before it too.
ALL_PARTS := tracer keep boot features probes commands

# An entry belongs to a part by its folder. `features` has those of all other folders.
tracer.folders := src/device/samplers
keep.folders := src/cmd/keep src/device/modes/keep src/device/features/events
boot.folders := src/device/modes/boot
probes.folders := $(addprefix src/device/features/,probes fetch hardware_trace)
commands.folders := src/cmd

PACK_CODE ?= 1
$(if $(filter 0 1,$(PACK_CODE)),,$(error PACK_CODE must be 0 or 1, not "$(PACK_CODE)"))

ifeq ($(STRIPPED)$(PACK_CODE),11)
ifeq ($(LEFT_OUT),)
PACKED_PARTS := $(filter boot features probes commands $($(ARCH).also_packs),$(ALL_PARTS))
else ifeq ($(LEFT_OUT),$(ALL_FEATURES))
PACKED_PARTS := tracer commands
endif
endif

# Each is FILE:ENTRY.
MARKED_ENTRIES = $(shell grep -E '^PACKED_' $(SOURCES) | \
	sed -En 's/:PACKED_(ENTRY|RUN).(\w+).*/:\2/p; s/:PACKED_FEATURE.(\w+).*/:\1_hooks/p')
part_of = $(firstword $(foreach p,$(ALL_PARTS),$(if $(filter $($p.folders:=/%),$1),$p)) features)

# $(call entries_in,PARTS,MARKED_ENTRIES)
entries_in = '$(strip $(foreach e,$2,$(if $(filter $1,$(call part_of,$e)),$(lastword $(subst :, ,$e)))))'
entry_lists = $(call entries_in,$(filter-out $(PACKED_PARTS),$(ALL_PARTS)),$1) \
	$(foreach part,$(PACKED_PARTS),$(call entries_in,$(part),$1))

# What stands before the link's command.
PACKING_SCRIPT := $(if $(PACKED_PARTS),scripts/mk/link-packed.sh)
PACKING_LINK = $(if $(PACKED_PARTS),$(PACKING_SCRIPT) $(call entry_lists,$(MARKED_ENTRIES)) --)

# Writes its input as src/base/packed reads it. The first byte tells how instructions are aligned.
ALIGNMENT_BITS := $(or $($(ARCH).alignment_bits),0)
COMPRESS_CODE := { printf '\$(ALIGNMENT_BITS)' && XZ_DEFAULTS= XZ_OPT= xz -Fraw $($(ARCH).call_filter) \
	--lzma1=dict=1M,nice=273,depth=500,lc=2,lp=$(ALIGNMENT_BITS),pb=$(ALIGNMENT_BITS); }
