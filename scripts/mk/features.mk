# Which features a device build has. A feature is the folders of its name in FEATURE_PLACES.
# A build without it links only the left_out.c that they may have.

ALL_FEATURES := boot comm deep_stacks dense doctor embed events fetch hardware_trace jit keep list \
	probes rate sched scrub sleepers stat syscalls waits

# What each brings along, also by way of another.
boot.needs := keep events dense
doctor.needs := events dense
events.needs := dense
fetch.needs := dense
hardware_trace.needs := events dense
keep.needs := events dense
probes.needs := events fetch dense
sched.needs := events dense
syscalls.needs := events sleepers dense
waits.needs := events sleepers dense

# Gentoo exports a FEATURES of its own, so only the command line's counts.
ifeq ($(origin FEATURES),command line)
FEATURES_CHOSEN := 1
ifeq ($(HOST_MODE),1)
$(error FEATURES is for device builds: add HOST_MODE=0)
endif
UNKNOWN_FEATURES := $(filter-out none $(ALL_FEATURES),$(FEATURES))
ifneq ($(UNKNOWN_FEATURES),)
$(error no feature "$(UNKNOWN_FEATURES)": set FEATURES to none, or to some of $(ALL_FEATURES))
endif
LEFT_OUT := $(filter-out $(foreach f,$(FEATURES),$f $($f.needs)),$(ALL_FEATURES))
endif

FEATURE_PLACES := src/device/features src/device/modes src/cmd src/base/compact src/format/codec
LEFT_OUT_FILES = $(foreach f,$(LEFT_OUT),$(FEATURE_PLACES:=/$f/%)) \
	$(if $(PACKED_PARTS),,src/base/packed/%)

# $(call with_chosen_features,FILES)
with_chosen_features = $(filter-out $(LEFT_OUT_FILES) %/left_out.c,$1) \
	$(filter %/left_out.c,$(filter $(LEFT_OUT_FILES),$1))

.PHONY: features
features:
	@printf '%s\n' $(ALL_FEATURES)
