/* What a snapshot was saved for, and the words for it. Nothing here allocates. */
#ifndef READ_TRIGGER_H
#define READ_TRIGGER_H

#include "format/own_records.h"

/* All zeros has seen none. It must not be moved, since `record.event` points into it. */
struct stream_trigger {
	struct trigger_record record; /* its `event` is NULL while there is none */
	char event[128];
};

/*
 * Takes any record. It keeps the first trigger with TRIGGER_LEADS, which in a snapshot comes before
 * any sample. Without one, as in what `keep read` writes, it keeps the latest so far.
 * Returns whether it has kept this record.
 */
bool trigger_see(struct stream_trigger *trigger, const struct perf_event_header *record);

/* "SIGSEGV"; NULL for a trigger that is no crash. */
const char *trigger_signal_name(const struct trigger_record *trigger);

/* What its si_code says, such as "no mapping at this address"; NULL if that is not known. */
const char *trigger_signal_cause(const struct trigger_record *trigger);

struct date_text {
	char text[32];
};

/* "2027-01-02 13:45:10 UTC". Use as trigger_date(t).text within one expression. */
struct date_text trigger_date(const struct trigger_record *trigger);

#endif
