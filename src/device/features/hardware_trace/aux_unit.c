#include "device/features/hardware_trace/aux_unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/packed/packed.h"
#include "base/text.h"
#include "device/kernel/events/event_provider.h"
#include "device/kernel/events/pmu.h"

extern const struct aux_unit intel_pt_unit OPTIONAL, cs_etm_unit OPTIONAL, arm_spe_unit OPTIONAL;

static const struct aux_unit *const units[] = { &intel_pt_unit, &cs_etm_unit, &arm_spe_unit };

const struct aux_unit *aux_unit_find(const char *pmu)
{
	const struct arch_unit *listed = arch_unit_by_pmu(arch_native, pmu);

	for (size_t i = 0; listed && i < COUNT_OF(units); i++) {
		if (units[i] && text_equal(units[i]->pmu, listed->pmu))
			return units[i];
	}
	return NULL;
}

PACKED_ENTRY(aux_unit_set_defaults, struct event_spec *spec, struct error *err);

int aux_unit_set_defaults(struct event_spec *spec, struct error *err)
{
	const struct aux_unit *unit = aux_unit_find(spec->pmu);

	(void)err;
	if (unit)
		unit->set_defaults(spec);
	return 0;
}

int hardware_trace_set_defaults(struct event_spec *spec, struct error *err)
{
	const struct arch_unit *listed = arch_unit_by_pmu(arch_native, spec->pmu);

	if (!listed || listed->kind != ARCH_UNIT_AUX)
		return 0;
	return PACKED_CALL(aux_unit_set_defaults, spec, err);
}

/* sysfs does not say which PMUs have an AUX area, but the others refuse to map one. Closes `fd`. */
static bool maps_an_area(int fd)
{
	size_t page = (size_t)getpagesize();
	struct ring ring = { .size = page, .fd = fd };
	struct error ignored;

	if (fd < 0 || ring_map(&ring, &ignored) < 0)
		return false;

	void *area = ring_map_aux(&ring, fd, 4 * page, false);

	if (area)
		munmap(area, 4 * page);
	ring_close(&ring);
	return area;
}

bool aux_unit_is_behind(const struct event_spec *spec)
{
	const struct arch_unit *listed = arch_unit_by_pmu(arch_native, spec->pmu);

	if (listed || !spec->pmu[0] || spec->core || spec->every_hit ||
	    spec->attr.type < PERF_TYPE_MAX)
		return listed && listed->kind == ARCH_UNIT_AUX;

	const struct event_place place = { .pid = spec->uncore ? -1 : 0,
					   .cpu = spec->has_cpus ? (int)cpu_set_end(&spec->cpus) - 1
								 : -1,
					   .group_fd = -1 };
	struct event_spec trial = *spec;
	struct event_opener opener = { 0 };
	struct error ignored;

	trial.attr.disabled = 1;
	trial.filter = NULL;

	return maps_an_area(event_open(&opener, &trial, &place, &ignored));
}

uint64_t aux_unit_number(const struct event_spec *spec, const char *folder, const char *name,
			 int base)
{
	char text[32];

	return pmu_read(spec->pmu, folder, name, text, sizeof(text)) ? strtoull(text, NULL, base)
								     : 0;
}

void aux_unit_set(struct event_spec *spec, const char *term, uint64_t value)
{
	struct error ignored;

	pmu_set_format(spec->pmu, spec, term, value, &ignored);
}

uint64_t aux_unit_mask(const struct event_spec *spec, const char *term)
{
	struct event_spec blank = *spec;

	blank.attr.config = 0;
	aux_unit_set(&blank, term, UINT64_MAX); /* too large, but all its bits are set first */
	return blank.attr.config;
}

unsigned aux_unit_value(const struct event_spec *spec, const char *term)
{
	uint64_t mask = aux_unit_mask(spec, term);

	return mask ? (unsigned)((spec->attr.config & mask) >> __builtin_ctzll(mask)) : 0;
}

void aux_unit_append_cpus(struct error *message, const struct cpu_set *cpus)
{
	const char *before = " on CPU ";

	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpu_set_has(cpus, cpu)) {
			error_append(message, "%s%u", before, cpu);
			before = ",";
		}
	}
}
