#include "read/trigger.h"

#include <time.h>

#include "base/clock.h"
#include "base/text.h"

/* Values of si_code that every signal and architecture share. */
#define CODE_USER 0
#define CODE_QUEUE (-1)
#define CODE_THREAD_KILL (-6)
#define CODE_KERNEL 0x80

#define SIGNAL_ABORT 6
#define SIGNAL_SEGV 11

/* Each text is a signal's name, and then the meaning of each si_code from 1 on, up to an empty one.
 */
static const struct {
	uint8_t number;
	const char *texts;
} signals[] = {
	{ 4, "SIGILL\0illegal instruction\0illegal instruction\0illegal addressing mode\0"
	     "illegal trap\0privileged instruction\0" },
	{ 5, "SIGTRAP\0breakpoint or trap instruction\0single step\0" },
	{ SIGNAL_ABORT, "SIGABRT\0" },
	{ TRIGGER_SIGBUS, "SIGBUS\0misaligned address\0"
			  "nothing behind this address, as past the end of a mapped file\0"
			  "hardware error\0memory error\0memory error\0" },
	{ 8, "SIGFPE\0integer division by zero or overflow\0integer overflow\0"
	     "floating-point division by zero\0floating-point overflow\0floating-point underflow\0"
	     "inexact floating-point result\0invalid floating-point operation\0" },
	{ SIGNAL_SEGV, "SIGSEGV\0no mapping at this address\0the mapping forbids this access\0"
		       "out of bounds\0a protection key forbids this access\0" },
	{ TRIGGER_SIGSYS, "SIGSYS\0seccomp forbids this system call\0" },
};

bool trigger_see(struct stream_trigger *trigger, const struct perf_event_header *record)
{
	struct trigger_record seen;

	if (record->type != RECORD_TRIGGER || (trigger->record.flags & TRIGGER_LEADS) ||
	    !trigger_record_parse(record, &seen))
		return false;
	text_copy(trigger->event, sizeof(trigger->event), seen.event);
	trigger->record = seen;
	trigger->record.event = trigger->event;
	return true;
}

const char *trigger_signal_name(const struct trigger_record *trigger)
{
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		if (signals[i].number == trigger->signal)
			return signals[i].texts;
	}
	return NULL;
}

const char *trigger_signal_cause(const struct trigger_record *trigger)
{
	const char *text = trigger_signal_name(trigger);
	int32_t code = trigger->code;

	if (!text)
		return NULL;
	if (code == CODE_USER || code == CODE_QUEUE)
		return "sent by a process";
	if (code == CODE_THREAD_KILL)
		return "raised, as by abort() or raise()";
	if (code == CODE_KERNEL)
		return trigger->signal == SIGNAL_SEGV
			       ? "an invalid address or instruction, or no stack for a handler"
			       : "sent by the kernel";
	for (; code > 0 && *text; code--)
		text += strlen(text) + 1;
	return code || !*text ? NULL : text;
}

struct date_text trigger_date(const struct trigger_record *trigger)
{
	struct date_text date;
	struct tm parts = { 0 };

	gmtime_r(&(time_t){ (time_t)(trigger->realtime / SECOND) }, &parts);
	text_format(date.text, sizeof(date.text), "%d-%02d-%02d %02d:%02d:%02d UTC",
		    parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour,
		    parts.tm_min, parts.tm_sec);
	return date;
}
