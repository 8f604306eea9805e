# Read after the Makefile, this lets checkouts share the links of device builds, in which the compiler
# does most of its work. scripts/builds.py adds it to the builds of the tests.

ifdef STRIPPED
link_conditions = $(filter-out %.o,$^) $(WORK)/toolchain scripts/mk/compile.mk
$(eval link = scripts/cached-link.sh $$@.new '$$(link_conditions)' $$(firstword $$(COMPILER)) \
	$(value link))
endif
