#ifndef HOST_INPUT_PERFDATA_EVENT_NAME_H
#define HOST_INPUT_PERFDATA_EVENT_NAME_H

#include "format/record.h"

#define EVENT_NAME_SIZE 256

/* The name that perf shows for an event which its file does not name. False if it knows none. */
bool event_name_from_attr(const struct perf_event_attr *attr, char name[EVENT_NAME_SIZE]);

#endif
