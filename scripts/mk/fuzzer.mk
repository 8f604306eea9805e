# build/fuzzer: all of perflet and tests/fuzz, under libFuzzer. The libraries stay gcc's.

ifdef FUZZER
COMPILER := clang
OPTIMIZE := $(filter-out -g,$(OPTIMIZE)) -gline-tables-only -fsanitize=fuzzer-no-link
COMMON_FLAGS := $(LANGUAGE) $(CORE_INCLUDES) $(OPTIMIZE) -ffile-prefix-map=$(CURDIR)=.
FUZZER_OBJECTS := $(OBJECTS) $(call objects_of,$(call below,tests/fuzz))
WRAPPED := checksum checksum_append checksum_holds tracefs_open

$(WORK)/tool.o: private CPPFLAGS += -Dmain=perflet_main

.PHONY: fuzzer
fuzzer: build/fuzzer
build/fuzzer: $(FUZZER_OBJECTS) $(WORK)/link-inputs
	$(call say,LINK,$@) $(COMPILER) $(OPTIMIZE) -fsanitize=fuzzer $(LINK_FLAGS) \
		$(WRAPPED:%=-Wl,--wrap=%) $(FUZZER_OBJECTS) $(HOST_LINK) $(CORE_LINK) -o $@

-include $(FUZZER_OBJECTS:.o=.d)
endif
