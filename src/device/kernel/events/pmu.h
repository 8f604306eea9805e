/* The performance units that sysfs describes.  */
#ifndef DEVICE_KERNEL_EVENTS_PMU_H
#define DEVICE_KERNEL_EVENTS_PMU_H

#include "base/file.h"
#include "device/kernel/events/event_terms.h"
#include "device/kernel/sysfs.h"

/* Lists the PMUs. False without sysfs. */
bool pmu_reader_open(struct folder_reader *reader);

/* Lists a PMU's "events" or "format". */
bool pmu_folder_open(struct folder_reader *reader, const char *pmu, const char *folder);

/* Reads the file FOLDER/NAME of a PMU, such as "caps", "psb_cyc". `folder` may be ".". */
bool pmu_read(const char *pmu, const char *folder, const char *name, char *out, size_t size);

/* Its number for attr.type, or -1 if there is no such PMU. */
int64_t pmu_type(const char *pmu);

/* Whether it belongs to one kind of core, as on Arm and on hybrid x86. */
bool pmu_is_core(const char *pmu);

/* Notes in `spec` the PMU's name and the CPUs that it exists on. */
void pmu_place(const char *pmu, struct event_spec *spec);

/* Sets the bits that format/KEY describes. Gives 1, 0 if there is no such format, or -1. */
int pmu_set_format(const char *pmu, struct event_spec *spec, const char *key, uint64_t value,
		   struct error *err);

#endif
