#include "device/features/aux/aux_unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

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

void aux_default_config(struct event_spec *spec)
{
	const struct aux_unit *unit = aux_unit_find(spec->pmu);

	if (unit)
		unit->set_defaults(spec);
}

/* sysfs does not say which PMUs have an AUX area, but the others refuse to map one. */
static bool maps_an_area(int fd)
{
	size_t page = (size_t)getpagesize();
	struct perf_event_mmap_page *control =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (control == MAP_FAILED)
		return false;
	control->aux_offset = 2 * page;
	control->aux_size = 4 * page;

	void *area =
		mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(2 * page));

	if (area != MAP_FAILED)
		munmap(area, 4 * page);
	munmap(control, 2 * page);
	return area != MAP_FAILED;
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

	int fd = event_open(&opener, &trial, &place, &ignored);
	bool mapped = fd >= 0 && maps_an_area(fd);

	close(fd);
	return mapped;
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
