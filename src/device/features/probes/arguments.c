#include "device/features/probes/arguments.h"

#include "base/text.h"
#include "device/features/probes/witness_choice.h"

#define LONGEST_ARGUMENT 63 /* MAX_ARGSTR_LEN */
#define LONGEST_ARRAY 64    /* MAX_ARRAY_LEN */
#define STRING_FIELD_SIZE 4
#define LONGEST_BIT_FIELD ":b32@32/64"
/* Values times their depth. Past this, optional arguments could make the definition too long. */
#define MOST_READS_WITH_EXTRAS 48

struct arguments_writer {
	struct probe_arguments *arguments;
	const struct fetch_plan *plan;
	unsigned offset;
	bool needs_last_string;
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
static uint16_t add_operand(struct arguments_writer *writer, const char *name, const char *operand,
			    const char *type, unsigned size)
{
	struct probe_arguments *arguments = writer->arguments;
	char spare[16];

	text_format(spare, sizeof(spare), "_%u", writer->offset);
	text_format(arguments->text + arguments->length,
		    sizeof(arguments->text) - arguments->length, " %s=%s:%s", name ? name : spare,
		    operand, type);
	arguments->length += strlen(arguments->text + arguments->length);
	writer->offset += size;
	return (uint16_t)(writer->offset - size);
}

static uint16_t add_argument(struct arguments_writer *writer, const char *name,
			     const struct fetch *fetch, unsigned depth, unsigned further,
			     const char *type, unsigned size)
{
	char operand[SYMBOL_SIZE / 4];

	print_operand(writer, fetch, depth, further, operand);
	return add_operand(writer, name, operand, type, size);
}

static uint16_t add_string(struct arguments_writer *writer, const char *name,
			   const struct fetch *fetch, unsigned depth, unsigned further)
{
	writer->needs_last_string |= !name || depth > 1;
	return add_argument(writer, name, fetch, depth, further, "string", STRING_FIELD_SIZE);
}

static enum fetch_source source_of(const struct arguments_writer *writer, const struct fetch *fetch)
{
	const struct fetch_plan *plan = writer->plan;
	char operand[SYMBOL_SIZE / 4];

	if (fetch->root == ROOT_UNKNOWN)
		return SOURCE_NONE;
	/* The kernel follows pointers of its own size only. */
	if (fetch->index || fetch->root == ROOT_GLOBAL ||
	    (fetch->depth > 1 && plan->arch->word_size < arch_kernel_word_size()))
		return SOURCE_APPENDED;
	if (fetch->root == ROOT_CONSTANT && !fetch->depth &&
	    !(writer->arguments->immediates && (int64_t)fetch->number == (int32_t)fetch->number))
		return SOURCE_CONSTANT;
	print_operand(writer, fetch, fetch->depth, fetch->item.size, operand);
	return strlen(operand) + (fetch->item.width ? strlen(LONGEST_BIT_FIELD)
						    : strlen(":string")) >
			       LONGEST_ARGUMENT
		       ? SOURCE_APPENDED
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
		add_string(writer, name, fetch, fetch->depth, 0);
	} else if (item->kind == FETCH_BYTES) {
		for (unsigned at = 0; at < item->size; at += LONGEST_ARRAY) {
			unsigned size = (unsigned)min_u64(item->size - at, LONGEST_ARRAY);

			text_format(type, sizeof(type), "u8[%u]", size);
			add_argument(writer, at ? NULL : name, fetch, fetch->depth, at, type, size);
		}
	} else {
		if (item->width)
			text_format(type, sizeof(type), "b%u@%u/%u", item->width, item->shift,
				    8u * item->size);
		else
			text_format(type, sizeof(type), "%c%u",
				    item->kind == FETCH_SIGNED ? 's' : 'u', 8u * item->size);
		add_argument(writer, name, fetch, fetch->depth, 0, type, item->size);
	}
}

static bool needs_witness(const struct fetch *fetch)
{
	return fetch->item.source == SOURCE_PROBE && fetch->item.kind != FETCH_STRING &&
	       fetch->depth > fetch->safe_depth;
}

static void add_witnesses(struct arguments_writer *writer, struct fetch *fetch)
{
	struct fetch_item *item = &fetch->item;

	item->witness = add_string(writer, NULL, fetch, fetch->depth, item->size - 1u);
	if (item->kind == FETCH_BYTES)
		fetch->first_witness = add_string(writer, NULL, fetch, fetch->depth, 0);
}

void probe_arguments_write(struct probe_arguments *arguments, struct fetch_plan *plan,
			   unsigned start)
{
	struct arguments_writer writer = { arguments, plan, start, false };
	struct fetch *end = plan->items + plan->count;

	arguments->length = 0;
	arguments->text[0] = '\0';
	for (struct fetch *fetch = plan->items; fetch < end; fetch++) {
		fetch->item.source = (uint8_t)source_of(&writer, fetch);
		fetch->item.constant = fetch->item.source == SOURCE_CONSTANT
					       ? fetch->number >> fetch->item.shift
					       : 0;
		fetch->item.offset = fetch->item.witness = fetch->item.pointer_witness = 0;
		fetch->first_witness = fetch->last_byte = 0;
		if (fetch->item.source == SOURCE_PROBE)
			add_value(&writer, fetch);
	}
	for (struct fetch *fetch = plan->items; fetch < end; fetch++) {
		if (!needs_witness(fetch))
			continue;
		/* A program then reads it again, from pages that the probe brought in. */
		if (!fetch->in_kernel && !witness_is_chosen(fetch->item.kind))
			fetch->item.source = SOURCE_APPENDED;
		else if (fetch->item.kind != FETCH_BYTES &&
			 fetch->depth * plan->count <= MOST_READS_WITH_EXTRAS)
			fetch->last_byte = add_argument(&writer, NULL, fetch, fetch->depth,
							fetch->item.size - 1u, "u8", 1);
	}
	/* Strings share a page, and those that were asked for get it first. */
	plan->raw.witnesses = (uint16_t)writer.offset;
	for (struct fetch *fetch = plan->items; fetch < end; fetch++) {
		if (needs_witness(fetch) && fetch->depth - 1 > fetch->safe_depth &&
		    !fetch->in_kernel)
			fetch->item.pointer_witness =
				add_string(&writer, NULL, fetch, fetch->depth - 1u,
					   plan->arch->word_size - 1u);
	}
	for (struct fetch *fetch = plan->items; fetch < end; fetch++) {
		if (needs_witness(fetch))
			add_witnesses(&writer, fetch);
	}
	/* A string that is always there shows where the last one ends, and if room was left. */
	if (writer.needs_last_string && arguments->immediates)
		add_operand(&writer, NULL, "$comm", "string", STRING_FIELD_SIZE);
	plan->raw.start = (uint16_t)start;
	plan->raw.end = (uint16_t)writer.offset;
}
