/*
 * A `print fmt` is a program from the recording, and libtraceevent runs it unchecked: it divides
 * by zero, and reads as many bytes as a field says. So it gets a copy of the data that ends in a
 * page which it cannot read, and a fault returns here.
 */
#include "host/resolve/stages/tracepoints/tracepoint_text.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <traceevent/event-parse.h>

#include "base/arena.h"
#include "base/text.h"
#include "host/resolve/stages/tracepoints/tracepoint_order.h"

#define DATA_ROOM (192 * KIB) /* a field's offset, and the offset and length that it holds */
#define GUARD_SIZE (64 * KIB)

static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE };

struct tracepoint_printer {
	struct arena data;
	struct trace_seq text;
	kernel_namer *namer;
	void *context;
	struct sigaction earlier[COUNT_OF(faults)];
};

static _Thread_local sigjmp_buf *volatile fault_exit;

static void leave_library(int number)
{
	if (fault_exit)
		siglongjmp(*fault_exit, 1);
	signal(number, SIG_DFL);
	raise(number);
}

struct tracepoint_printer *tracepoint_printer_create(kernel_namer *namer, void *context)
{
	struct tracepoint_printer *printer = HEAP_NEW(struct tracepoint_printer);
	struct sigaction action = { .sa_handler = leave_library, .sa_flags = SA_NODEFER };
	struct error err;

	if (!arena_map(&printer->data, DATA_ROOM + GUARD_SIZE, &err))
		mprotect(printer->data.base + DATA_ROOM, GUARD_SIZE, PROT_NONE);
	trace_seq_init(&printer->text);
	printer->namer = namer;
	printer->context = context;
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigaction(faults[i], &action, &printer->earlier[i]);
	return printer;
}

void tracepoint_printer_free(struct tracepoint_printer *printer)
{
	if (!printer)
		return;
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigaction(faults[i], &printer->earlier[i], NULL);
	if (printer->data.base)
		arena_unmap(&printer->data);
	trace_seq_destroy(&printer->text);
	free(printer);
}

/* Whether every conversion's width is small, so that none can pad its text to megabytes. */
static bool widths_are_bounded(const char *text)
{
	while ((text = strchr(text, '%'))) {
		size_t length = strspn(++text, "#0123456789.*+- hlLzZ");
		const char *star = memchr(text, '*', length);
		char conversion = text[length];

		if (length > 8 || strtoul(text + strspn(text, "#+- ."), NULL, 10) > 999)
			return false;
		if (star && conversion != 'p' && !(conversion == 's' && star[-1] == '.'))
			return false;
		text += length + (conversion == '%');
	}
	return true;
}

static bool fields_are_bounded(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if ((unsigned)field->offset > UINT16_MAX || (unsigned)field->size > UINT16_MAX)
			return false;
	return true;
}

static bool has_pointer_to_text(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if ((field->flags & TEP_FIELD_IS_POINTER) && field->type &&
		    strstr(field->type, "char"))
			return true;
	return false;
}

/* Lines such as `0xffffffff82a1 : "Start context switch"`. The library's reader trusts them. */
static void add_constant_strings(struct tep_handle *handle, const struct stream_blob *blob)
{
	char *copy = heap_text((const char *)blob->data.items);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		char *end;
		uint64_t address = strtoull(line, &end, 16);
		const char *text = text_after(end, " : \"");

		if (text && strlen(text) >= 3)
			tep_register_print_string(handle, text, address);
	}
	free(copy);
}

static char *name_function(void *context, unsigned long long *address, char **module)
{
	struct tracepoint_printer *printer = context;
	uint64_t start = *address;
	const char *name = printer->namer(printer->context, &start);

	*address = start;
	*module = NULL;
	return (char *)name;
}

bool tracepoint_printer_prepare(struct tracepoint_printer *printer, const struct catalog *catalog,
				struct tracepoint_format *format)
{
	struct tep_event *event = format->parsed;
	const struct stream_blob *strings =
		catalog_blob(catalog, BLOB_TRACE_HEADER, 0, "printk_formats");

	if (!printer->data.base || (event->flags & TEP_EVENT_FL_FAILED) ||
	    !event->print_fmt.format || !widths_are_bounded(event->print_fmt.format) ||
	    !fields_are_bounded(event->format.common_fields) ||
	    !fields_are_bounded(event->format.fields))
		return false;
	if (strings && strings->data.count && has_pointer_to_text(event->format.fields))
		add_constant_strings(event->tep, strings);
	if (printer->namer)
		tep_set_function_resolver(event->tep, name_function, printer);
	return true;
}

static bool print_guarded(struct tracepoint_printer *printer, struct tep_event *event,
			  struct tep_record *record)
{
	sigjmp_buf here;

	if (sigsetjmp(here, 0)) {
		fault_exit = NULL;
		return false;
	}
	fault_exit = &here;
	tep_print_event(event->tep, &printer->text, record, "%s", TEP_PRINT_INFO);
	fault_exit = NULL;
	return true;
}

const char *tracepoint_print(struct tracepoint_printer *printer, struct tracepoint_format *format,
			     struct bytes raw)
{
	struct tep_event *event = format->parsed;
	struct tep_record record = { .data = printer->data.base, .size = (int)raw.size };
	uint16_t id = (uint16_t)event->id;

	if ((event->flags & TEP_EVENT_FL_FAILED) || raw.size < sizeof(id) || raw.size > UINT16_MAX)
		return NULL;
	for (size_t i = 0; i < format->fields.count; i++)
		if (tracepoint_value(&format->fields.items[i], raw).type == VALUE_NULL)
			return NULL;
	memcpy(record.data, raw.data, raw.size);
	if (format->big_endian)
		tracepoint_make_little_endian(event, record.data, raw.size);
	/*
	 * libtraceevent finds the format by the common_type field, which keeps its old number when
	 * recordings are merged.
	 */
	memcpy(record.data, &id, sizeof(id));
	trace_seq_reset(&printer->text);

	bool printed = print_guarded(printer, event, &record);

	memset(record.data, 0, raw.size);
	if (!printed)
		event->flags |= (int)TEP_EVENT_FL_FAILED;
	trace_seq_terminate(&printer->text);
	return printed ? printer->text.buffer : NULL;
}
