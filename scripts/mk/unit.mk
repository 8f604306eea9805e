# Unit tests: each tests/unit/test_NAME.c is a cmocka program, built with the sanitizers against
# arch/ and src/{base,format,elf,read,device}. Those in tests/unit/host/ get src/host as well.

ifeq ($(SANITIZE),1)
UNIT_SOURCES := $(sort $(wildcard tests/unit/test_*.c tests/unit/host/test_*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:tests/unit/%.c=build/unit/%)
SUPPORT_OBJECTS := $(call objects_of,$(call below,tests/unit/support))
CHOSEN_PROGRAMS := $(if $T,$(foreach name,$(T:test_%=%),\
	$(or $(filter %/test_$(name),$(UNIT_PROGRAMS)),$(error there is no tests/unit/test_$(name).c))),\
	$(UNIT_PROGRAMS))

$(WORK)/core.a: $(call objects_of,$(CORE_SOURCES)) $(SUPPORT_OBJECTS)
$(WORK)/host.a: $(call objects_of,$(filter src/host/%,$(HOST_SOURCES)))
$(WORK)/core.a $(WORK)/host.a: $(WORK)/link-inputs
	$(call say,AR,$@) rm -f $@ && $(AR) qcsDT $@ $(filter %.o,$^)

# Tables name their entries by weak symbols, which take nothing out of an archive. A function that
# a test defines replaces the product's.
whole = -Wl,--allow-multiple-definition,--whole-archive $1 -Wl,--no-whole-archive

$(call objects_of,$(filter tests/unit/host/%,$(UNIT_SOURCES))): $(HOST_READY)
$(filter build/unit/host/%,$(UNIT_PROGRAMS)): $(WORK)/host.a
$(UNIT_PROGRAMS): build/unit/%: $(WORK)/tests/unit/%.o $(WORK)/core.a
	@mkdir -p $(@D)
	$(call say,LINK,$@) $(CC) $(OPTIMIZE) $(LINK_FLAGS) $< $(filter %/host.a,$^) $(call whole,$(WORK)/core.a) \
		$(if $(filter host/%,$*),$(HOST_LINK)) -lcmocka -pthread -lm \
		$(shell sed -n 's|^/\* link: \(.*\) \*/$$|\1|p' tests/unit/$*.c) -o $@

-include $(patsubst %.o,%.d,$(call objects_of,$(UNIT_SOURCES)) $(SUPPORT_OBJECTS))

.PHONY: unit unit-programs
unit-programs: $(CHOSEN_PROGRAMS)
unit: $(CHOSEN_PROGRAMS)
	@status=0; for program in $^; do timeout 300 $$program || status=1; done; exit $$status
endif
