/* Gives a recorder's events their plans, programs and sample fields. */
#ifndef DEVICE_FEATURES_FETCH_SETUP_H
#define DEVICE_FEATURES_FETCH_SETUP_H

#include "device/features/fetch/program.h"
#include "device/recorder/event_plan.h"

#define MAX_GLOBAL_FILES 16

/* On the heap, as the provider_data of the event that the programs send their values to. */
struct fetch_setup {
	struct program_maps maps;
	size_t slot_count;
	size_t file_count;
	struct fetch_file files[MAX_GLOBAL_FILES]; /* those whose globals a program reads */
};

/* The hooks of these names. */
int fetch_add_events(void *settings, struct event_plan *recording, struct error *err);
int fetch_adjust_events(void *settings, struct event_plan *recording, struct error *err);

/* The event with the setup, or NULL when there is no program. */
struct event_spec *fetch_output_event(const struct event_plan *recording);
void fetch_setup_free(struct fetch_setup *setup);

#endif
