#include "device/features/probes/arguments.h"

#include "base/text.h"
#include "device/kernel/kernel_version.h"

#define LONGEST_ARGUMENT 63 /* MAX_ARGSTR_LEN */
#define LONGEST_ARRAY 64    /* MAX_ARRAY_LEN */
#define STRING_FIELD_SIZE 4

struct arguments_writer {
	struct probe_arguments *arguments;
	const struct fetch_plan *plan;
	unsigned offset;
};

/* The first `depth` reads of a fetch, the last of them `further` on. */
static void print_operand(const struct arguments_writer *writer, const struct fetch *fetch,
			  unsigned depth, unsigned further, char *out)
{
	const struct arch *arch = writer->plan->arch;
	long long offset = depth ? (long long)fetch->offsets[depth - 1] + further : 0;
	char inner[SYMBOL_SIZE / 4];
	size_t size = sizeof(inner);

	if (depth == 1 && fetch->root == ROOT_CONSTANT) {
		text_format(out, size, "@0x%llx",
			    (unsigned long long)(fetch->number + (uint64_t)offset));
	} else if (depth) {
		print_operand(writer, fetch, depth - 1, 0, inner);
		text_format(out, size, "%+lld(%s)", offset, inner);
	} else if (fetch->base) {
		text_format(out, size, "%%%s",
			    fetch->base->perf == arch->pc ? arch->probe_pc : fetch->base->name);
	} else {
		text_format(out, size, fetch->root == ROOT_ARGUMENT ? "$arg%lld" : "\\%lld",
			    (long long)fetch->number);
	}
}

/* `name` may be NULL. Returns the argument's offset. */
static uint16_t add_argument(struct arguments_writer *writer, const char *name,
			     const struct fetch *fetch, unsigned depth, unsigned further,
			     const char *type, unsigned size)
{
	struct probe_arguments *arguments = writer->arguments;
	char operand[SYMBOL_SIZE / 4], spare[16];

	print_operand(writer, fetch, depth, further, operand);
	text_format(spare, sizeof(spare), "_%u", writer->offset);
	text_format(arguments->text + arguments->length,
		    sizeof(arguments->text) - arguments->length, " %s=%s:%s", name ? name : spare,
		    operand, type);
	arguments->length += strlen(arguments->text + arguments->length);
	writer->offset += size;
	return (uint16_t)(writer->offset - size);
}

static enum fetch_source source_of(const struct arguments_writer *writer, const struct fetch *fetch)
{
	const struct fetch_plan *plan = writer->plan;
	char operand[SYMBOL_SIZE / 4];

	if (fetch->root == ROOT_UNKNOWN)
		return SOURCE_NONE;
	/* The kernel follows pointers of its own size only. */
	if (fetch->index || fetch->root == ROOT_GLOBAL ||
	    (fetch->depth > 1 && plan->arch->word_size < arch_of_kernel()->word_size))
		return SOURCE_APPENDED;
	if (fetch->root == ROOT_CONSTANT && !fetch->depth &&
	    !(writer->arguments->immediates && (int64_t)fetch->number == (int32_t)fetch->number))
		return SOURCE_CONSTANT;
	print_operand(writer, fetch, fetch->depth, fetch->item.size, operand);
	return strlen(operand) + strlen(":string") > LONGEST_ARGUMENT ? SOURCE_APPENDED
								      : SOURCE_PROBE;
}

/* An SDT argument keeps its name, for --filter, if a fetch has that too. */
static const char *kernel_name(const struct fetch_plan *plan, const struct fetch *fetch)
{
	for (const struct fetch *other = plan->items; other < fetch; other++) {
		if (text_equal(other->item.name, fetch->item.name))
			return NULL;
	}
	return fetch->item.name;
}

static void add_value(struct arguments_writer *writer, struct fetch *fetch)
{
	struct fetch_item *item = &fetch->item;
	const char *name = kernel_name(writer->plan, fetch);
	char type[16];

	item->offset = (uint16_t)writer->offset;
	if (item->kind == FETCH_STRING) {
		add_argument(writer, name, fetch, fetch->depth, 0, "string", STRING_FIELD_SIZE);
	} else if (item->kind == FETCH_BYTES) {
		for (unsigned at = 0; at < item->size; at += LONGEST_ARRAY) {
			unsigned size = (unsigned)min_u64(item->size - at, LONGEST_ARRAY);

			text_format(type, sizeof(type), "u8[%u]", size);
			add_argument(writer, at ? NULL : name, fetch, fetch->depth, at, type, size);
		}
	} else {
		text_format(type, sizeof(type), "%c%u", item->kind == FETCH_SIGNED ? 's' : 'u',
			    8u * item->size);
		add_argument(writer, name, fetch, fetch->depth, 0, type, item->size);
	}
}

/* The last byte of a number or a pointer is mostly 0, which makes its witness an empty string. */
static void add_witnesses(struct arguments_writer *writer, struct fetch *fetch)
{
	struct fetch_item *item = &fetch->item;

	if (item->kind == FETCH_STRING || fetch->depth <= fetch->safe_depth)
		return;
	/*
	 * Before 6.12, a uprobe's strings overrun the kernel's buffer if they nearly fill a page,
	 * and a witness may be that long. So a program reads the value again, from the pages that
	 * the probe has just brought in.
	 */
	if (!fetch->in_kernel && kernel_version() < KERNEL_VERSION_OF(6, 12)) {
		item->source = SOURCE_APPENDED;
		return;
	}
	item->witness = add_argument(writer, NULL, fetch, fetch->depth, item->size - 1u, "string",
				     STRING_FIELD_SIZE);
	if (fetch->depth - 1 > fetch->safe_depth && !fetch->in_kernel)
		item->pointer_witness = add_argument(writer, NULL, fetch, fetch->depth - 1u,
						     writer->plan->arch->word_size - 1u, "string",
						     STRING_FIELD_SIZE);
}

void probe_arguments_write(struct probe_arguments *arguments, struct fetch_plan *plan,
			   unsigned start)
{
	struct arguments_writer writer = { arguments, plan, start };
	struct fetch *end = plan->items + plan->count;

	arguments->length = 0;
	arguments->text[0] = '\0';
	for (struct fetch *fetch = plan->items; fetch < end; fetch++) {
		fetch->item.source = (uint8_t)source_of(&writer, fetch);
		fetch->item.constant = fetch->item.source == SOURCE_CONSTANT ? fetch->number : 0;
		if (fetch->item.source == SOURCE_PROBE)
			add_value(&writer, fetch);
	}
	/* Strings share a page, and those that were asked for get it first. */
	for (struct fetch *fetch = plan->items; fetch < end; fetch++) {
		if (fetch->item.source == SOURCE_PROBE)
			add_witnesses(&writer, fetch);
	}
}
