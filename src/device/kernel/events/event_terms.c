#include "device/kernel/events/event_terms.h"

#include "base/text.h"
#include "base/units.h"
#include "device/kernel/names.h"

#define LARGEST_DUMP 65528
#define CONFIG3_WORD 16

enum generic_term {
	TERM_NAME,
	TERM_CALL_GRAPH,
	TERM_STACK_SIZE,
	TERM_BRANCH_TYPE,
	TERM_IGNORED,
	TERM_PERIOD,
	TERM_FREQUENCY,
	TERM_MAX_STACK,
	TERM_INHERIT,
	TERM_NO_INHERIT,
	TERM_AUX_OUTPUT,
	TERM_AUX_SAMPLE_SIZE,
	TERM_CONFIG,
};

static const char generic_terms[] =
	"name call-graph stack-size branch_type time|no-overwrite|metric-id period freq max-stack "
	"inherit no-inherit aux-output aux-sample-size config|config1|config2|config3";

/* In the order of their bits in branch_sample_type. */
static const char branch_types[] = "u k hv any any_call any_ret ind_call abort_tx in_tx no_tx cond "
				   "stack ind_jmp call no_flags no_cycles save_type";

int event_terms_split(struct event_terms *terms, char *text, struct error *err)
{
	for (terms->count = 0; *text; terms->count++) {
		struct event_term *term = &terms->items[terms->count];
		char *key = text;
		char *value = NULL;

		if (terms->count == MAX_TERMS)
			return fail_usage(err, "an event has at most %d terms", MAX_TERMS);
		text += strcspn(text, "=,");
		if (*text == '=') {
			*text++ = '\0';
			value = text;

			char *quote = *text == '\'' ? strchr(text + 1, '\'') : NULL;

			if (quote) {
				value++;
				*quote = '\0';
				text = quote + 1;
			}
			text += strcspn(text, ",");
		}
		if (*text)
			*text++ = '\0';
		*term = (struct event_term){ text_trim(key), value, false };
	}
	return 0;
}

int event_term_number(const struct event_term *term, uint64_t *value, struct error *err)
{
	*value = 1;
	if (!term->value || !parse_number(term->value, value, err))
		return 0;
	error_prefix(err, "%s", term->key);
	return -1;
}

uint64_t *event_config_word(struct event_spec *spec, const char *name)
{
	static const uint8_t words[] = {
		offsetof(struct perf_event_attr, config) / 8,
		offsetof(struct perf_event_attr, config1) / 8,
		offsetof(struct perf_event_attr, config2) / 8,
		CONFIG3_WORD,
	};
	int index = names_find("config config1 config2 config3", name);

	if (index < 0)
		return NULL;
	if (words[index] == CONFIG3_WORD)
		spec->attr.size = sizeof(spec->attr_words);
	return &spec->attr_words[words[index]];
}

bool event_term_is_generic(const struct event_term *term)
{
	return names_find(generic_terms, term->key) >= 0;
}

static int apply_number(struct event_spec *spec, int kind, const struct event_term *term,
			struct error *err)
{
	struct perf_event_attr *attr = &spec->attr;
	uint64_t value;

	if (event_term_number(term, &value, err))
		return -1;
	if (kind == TERM_PERIOD || kind == TERM_FREQUENCY) {
		if (!value || value > INT64_MAX)
			return fail_usage(err, "%s=%s is out of range", term->key, term->value);
		attr->sample_period = value;
		attr->freq = kind == TERM_FREQUENCY;
		spec->settings |= SET_PERIOD;
	} else if (kind == TERM_MAX_STACK) {
		attr->sample_max_stack = (uint16_t)min_u64(value, UINT16_MAX);
	} else if (kind == TERM_AUX_OUTPUT) {
		attr->aux_output = value != 0;
	} else if (kind == TERM_AUX_SAMPLE_SIZE) {
		attr->aux_sample_size = (uint32_t)min_u64(value, UINT32_MAX);
	} else if (kind == TERM_CONFIG) {
		*event_config_word(spec, term->key) = value;
	} else if ((kind == TERM_NO_INHERIT) == (value != 0)) {
		spec->settings |= SET_NO_INHERIT;
	}
	return 0;
}

static int apply_stack_size(struct event_spec *spec, const char *value, struct error *err)
{
	uint64_t size;

	if (parse_size(value, &size, err))
		return -1;
	if (!size || size > LARGEST_DUMP)
		return fail_usage(err, "stack-size must be from 8 to %d", LARGEST_DUMP);
	spec->dump_size = (uint32_t)align_up(size, 8);
	if (spec->call_graph == CALL_GRAPH_DEFAULT)
		spec->call_graph = CALL_GRAPH_DWARF;
	spec->settings |= SET_CALL_GRAPH;
	return 0;
}

static int choose(const char *table, const char *key, const char *value, struct error *err)
{
	int entry = names_find(table, value);

	return entry >= 0 ? entry
			  : fail_usage(err, "unknown %s '%s'\nuse one of: %s", key, value, table);
}

int event_term_apply(struct event_spec *spec, const struct event_term *term, struct error *err)
{
	int kind = choose(generic_terms, "term", term->key, err);
	const char *value = term->value ? term->value : "";
	int entry;

	switch (kind) {
	case -1:
		return -1;
	case TERM_NAME:
		if (!*value || !text_copy(spec->name, sizeof(spec->name), value))
			return fail_usage(err, "name= is empty or too long");
		spec->settings &= ~(uint32_t)SET_MODIFIERS;
		return 0;
	case TERM_CALL_GRAPH:
		if ((entry = choose("no|none fp dwarf lbr", term->key, value, err)) < 0)
			return -1;
		spec->call_graph = CALL_GRAPH_NONE + entry;
		spec->settings |= SET_CALL_GRAPH;
		return 0;
	case TERM_STACK_SIZE:
		return apply_stack_size(spec, value, err);
	case TERM_BRANCH_TYPE:
		if ((entry = choose(branch_types, term->key, value, err)) < 0)
			return -1;
		spec->attr.branch_sample_type |= bit((unsigned)entry);
		spec->attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		return 0;
	case TERM_IGNORED:
		return 0;
	default:
		return apply_number(spec, kind, term, err);
	}
}
