/* Events that sysfs describes: PMU/TERMS/, and an alias without its PMU. */
#include <stdlib.h>

#include "base/packed/packed.h"
#include "base/text.h"
#include "device/features/events/events.h"
#include "device/kernel/events/pmu.h"
#include "device/kernel/events/provider_generic.h"
#include "device/kernel/names.h"

/* "imc" and "uncore_imc" both stand for uncore_imc_0, uncore_imc_1 and so on. */
static bool pmu_is_named(const char *pmu, const char *typed)
{
	const char *short_name = text_after(pmu, "uncore_");
	const char *rest = text_after(pmu, typed);

	if (short_name && pmu_is_named(short_name, typed))
		return true;
	if (!rest)
		return name_matches(typed, pmu);
	rest += *rest == '_';
	return !rest[strspn(rest, "0123456789")];
}

/* Reads text such as "2.3283e-10". strtod() would add several kilobytes to a device build. */
static double parse_scale(const char *text)
{
	double value = 0;
	long exponent = 0;

	for (bool fraction = false; *text == '.' || (*text >= '0' && *text <= '9'); text++) {
		exponent -= fraction;
		fraction |= *text == '.';
		if (*text != '.')
			value = value * 10 + (*text - '0');
	}
	if (*text == 'e' || *text == 'E')
		exponent += (int8_t)strtol(text + 1, NULL, 10);
	for (; exponent; exponent += exponent < 0 ? 1 : -1)
		value = exponent < 0 ? value / 10 : value * 10;
	return value;
}

static void read_unit(struct event_spec *spec, const char *alias)
{
	char name[EVENT_NAME_SIZE];
	char scale[64];

	text_format(name, sizeof(name), "%s.scale", alias);
	if (pmu_read(spec->pmu, "events", name, scale, sizeof(scale)))
		spec->scale = parse_scale(scale);
	text_format(name, sizeof(name), "%s.unit", alias);
	pmu_read(spec->pmu, "events", name, spec->unit, sizeof(spec->unit));
}

static int fail_unknown_term(const char *pmu, const char *key, struct error *err)
{
	struct suggestion suggestion = { .typed = key };
	struct folder_reader reader;

	error_set(err, 0, true, "%s has no term or event '%s'\nits terms:", pmu, key);
	for (int formats = 0; formats < 2; formats++) {
		if (!pmu_folder_open(&reader, pmu, formats ? "format" : "events"))
			continue;
		for (const char *name; (name = folder_reader_next(&reader));) {
			suggestion_offer(&suggestion, name);
			if (formats)
				error_append(err, " %s", name);
		}
		folder_reader_close(&reader);
	}
	error_append(err, " config period freq name");
	if (suggestion.best[0])
		error_append(err, "\ndid you mean '%s'?", suggestion.best);
	return -1;
}

/* A generic name or a raw code, as in cpu_core/L1-dcache-loads/ and cpu/r1a8/. */
static bool apply_generic_name(struct event_spec *spec, const char *name)
{
	uint32_t type;
	uint64_t config;

	if (!generic_event_find(name, &type, &config))
		return false;
	if (type != PERF_TYPE_RAW) {
		if (!spec->core &&
		    !text_equal(spec->pmu, type == PERF_TYPE_SOFTWARE ? "software" : "cpu"))
			return false;
		if (spec->core)
			config |= (uint64_t)spec->attr.type << PERF_PMU_TYPE_SHIFT;
		spec->attr.type = type;
	}
	spec->attr.config = config;
	return true;
}

static int apply_term(struct event_spec *spec, const struct event_term *term, struct error *err)
{
	char sink[32];
	uint64_t value;

	if (event_term_is_generic(term))
		return event_term_apply(spec, term, err);
	/* CoreSight's way to choose where a trace goes. */
	if (term->key[0] == '@' &&
	    pmu_read(spec->pmu, "sinks", term->key + 1, sink, sizeof(sink))) {
		spec->attr.config2 |= strtoull(sink, NULL, 16);
		return 0;
	}
	if (event_term_number(term, &value, err))
		return -1;

	int found = pmu_set_format(spec->pmu, spec, term->key, value, err);

	if (found)
		return found < 0 ? -1 : 0;
	if (!term->value && apply_generic_name(spec, term->key))
		return 0;
	return fail_unknown_term(spec->pmu, term->key, err);
}

static bool has_term(const struct event_terms *terms, const char *key)
{
	for (size_t i = 0; terms && i < terms->count; i++)
		if (text_equal(terms->items[i].key, key))
			return true;
	return false;
}

/* Gives 1, 0 if there is no such alias, or -1. It leaves a value of "?" to the `typed` terms. */
static int apply_alias(struct event_spec *spec, const char *alias, const struct event_terms *typed,
		       struct error *err)
{
	struct event_terms terms;
	char text[512];

	if (!pmu_read(spec->pmu, "events", alias, text, sizeof(text)))
		return 0;
	if (event_terms_split(&terms, text, err))
		return -1;
	for (const struct event_term *term = terms.items; term < terms.items + terms.count;
	     term++) {
		bool open = term->value && text_equal(term->value, "?");

		if (open && !has_term(typed, term->key))
			return fail_usage(err, "%s needs a value for %s", alias, term->key);
		if (!open && apply_term(spec, term, err))
			return -1;
	}
	read_unit(spec, alias);
	return 1;
}

/* Aliases go first, so that the other terms override them wherever they stand. */
static int apply_terms(struct event_spec *spec, struct event_terms *terms, struct error *err)
{
	for (size_t i = 0; i < terms->count; i++) {
		struct event_term *term = &terms->items[i];
		int found = term->value ? 0 : apply_alias(spec, term->key, terms, err);

		if (found < 0)
			return -1;
		term->used = found;
	}
	for (size_t i = 0; i < terms->count; i++) {
		struct event_term *term = &terms->items[i];

		if (term->used || text_equal(term->key, "name"))
			continue;
		if (apply_term(spec, term, err))
			return -1;
		term->used = true;
	}
	return 0;
}

/* `companion` is the PMU's mem-loads-aux. The low bits of a config are the event and its umask. */
static bool needs_companion(const struct event_list *list, const struct event_spec *spec,
			    const struct event_spec *companion)
{
	struct event_spec loads = *spec;
	struct error ignored;

	for (const struct event_spec *other = list->events; other < spec; other++) {
		if (!other->companion && other->attr.type == spec->attr.type &&
		    (uint16_t)other->attr.config == (uint16_t)companion->attr.config)
			return false; /* the user has typed it */
	}
	return apply_alias(&loads, "mem-loads", NULL, &ignored) > 0 &&
	       (uint16_t)loads.attr.config == (uint16_t)spec->attr.config;
}

/*
 * From Sapphire Rapids and Alder Lake on, a load has its memory level only in a group that
 * mem-loads-aux leads. That event takes the place of `spec`, the list's last, which moves up one.
 */
static int add_companion(struct event_list *list, struct event_spec *spec, struct error *err)
{
	struct event_spec companion = {
		.attr = { .type = spec->attr.type, .size = spec->attr.size, .exclude_guest = 1 },
		.index = spec->index,
		.leader = spec->index,
		.settings = SET_PERIOD, /* of 0, so it is never sampled */
		.companion = true
	};

	pmu_place(spec->pmu, &companion);
	if (apply_alias(&companion, "mem-loads-aux", NULL, err) <= 0 ||
	    !needs_companion(list, spec, &companion))
		return 0;
	if (!event_list_add(list, 0, 0, err))
		return -1;
	text_format(companion.name, sizeof(companion.name), "%s/mem-loads-aux/", spec->pmu);
	spec[1] = *spec;
	spec[1].index++;
	*spec = companion;
	return 0;
}

static int add_event(const struct event_request *request, const char *pmu, bool by_alias,
		     bool sibling, struct error *err)
{
	struct event_spec *spec = event_list_add(request->list, (uint32_t)pmu_type(pmu), 0, err);

	if (!spec)
		return -1;
	spec->sibling = sibling;
	spec->every_hit = spec->attr.type == PERF_TYPE_TRACEPOINT;
	pmu_place(pmu, spec);
	if (request->list->catalog->set_pmu_defaults(spec, err) < 0)
		return -1;
	if (by_alias && apply_alias(spec, request->name, request->terms, err) < 0)
		return -1;
	if (request->terms && apply_terms(spec, request->terms, err))
		return -1;
	return request->list->wants_addresses && add_companion(request->list, spec, err) ? -1 : 1;
}

/* A hybrid CPU has no "cpu". Its kinds of core share the names of events, though not the codes. */
static bool stands_for_cpu(const char *pmu, const struct event_request *request)
{
	char text[8];

	for (size_t i = 0; text_equal(request->name, "cpu") && i < request->terms->count; i++) {
		if (pmu_is_core(pmu) &&
		    pmu_read(pmu, "events", request->terms->items[i].key, text, sizeof(text)))
			return true;
	}
	return false;
}

/* Adds an event on each PMU that has the name, or has an alias of that name. */
static int add_matching(const struct event_request *request, bool by_alias, struct error *err)
{
	struct folder_reader reader;
	int result = 0;
	char text[8];

	if (!pmu_reader_open(&reader))
		return 0;
	for (const char *pmu; result >= 0 && (pmu = folder_reader_next(&reader));)
		if (by_alias ? pmu_read(pmu, "events", request->name, text, sizeof(text))
			     : pmu_is_named(pmu, request->name) || stands_for_cpu(pmu, request))
			result = add_event(request, pmu, by_alias, result > 0, err);
	folder_reader_close(&reader);
	return result;
}

static void list_units(struct event_visitor *visitor)
{
	struct folder_reader reader;

	if (!pmu_reader_open(&reader))
		return;
	for (const char *pmu; (pmu = folder_reader_next(&reader));)
		visitor->visit(visitor, pmu, "");
	folder_reader_close(&reader);
}

static int fail_missing_unit(const struct event_request *request, struct error *err)
{
	static const char *const options[] = { "PERF_EVENTS on an Intel CPU",
					       "CORESIGHT_SOURCE_ETM4X or ETM3X", "ARM_SPE_PMU" };
	int unit = names_find("intel_pt|intel_bts cs_etm arm_spe|arm_spe_0", request->name);

	if (unit >= 0)
		return fail(err,
			    "this machine has no %s unit\n"
			    "it needs the hardware, which virtual machines hide, and CONFIG_%s\n"
			    "without it, sample stacks with -e cycles or -e cpu-clock",
			    request->name, options[unit]);
	if (pmu_type("software") < 0)
		return fail(err, "cannot look up '%s' without sysfs\nmount -t sysfs sysfs /sys",
			    request->name);
	return event_fail_unknown(request->list, list_units, "PMU", request->name, err);
}

PACKED_ENTRY(pmu_add_events, const struct event_request *request, struct error *err);

int pmu_add_events(const struct event_request *request, struct error *err)
{
	int result = 0;

	if (request->terms && request->list->perf_lack)
		return perf_lack_refuse(request->list->perf_lack, request->name,
					" and that unit's driver", err);
	if (request->terms && pmu_type(request->name) >= 0)
		return add_event(request, request->name, false, false, err);
	if (request->terms)
		result = add_matching(request, false, err);
	if (!result)
		result = add_matching(request, true, err);
	return result || !request->terms ? result : fail_missing_unit(request, err);
}

static int pmu_parse(const struct event_request *request, struct error *err)
{
	if (strpbrk(request->name, ":/") || !request->name[0])
		return 0;
	return PACKED_CALL(pmu_add_events, request, err);
}

/* Visits a PMU's aliases, or the PMU itself where it has terms only. */
static void list_unit(struct event_visitor *visitor, const char *pmu)
{
	struct folder_reader reader;
	char name[EVENT_NAME_SIZE];
	bool any = false;

	if (pmu_folder_open(&reader, pmu, "events")) {
		for (const char *alias; (alias = folder_reader_next(&reader)); any = true) {
			const char *dot = strrchr(alias, '.');

			text_format(name, sizeof(name), "%s/%s/", pmu, alias);
			if (!dot || names_find("scale unit snapshot per-pkg", dot + 1) < 0)
				visitor->visit(visitor, name, "pmu");
		}
		folder_reader_close(&reader);
	}
	text_format(name, sizeof(name), "%s//", pmu);
	if (!any && names_find("software tracepoint breakpoint uprobe kprobe", pmu) < 0)
		visitor->visit(visitor, name, "pmu");
}

static void pmu_list(struct event_visitor *visitor)
{
	struct folder_reader reader;

	if (!pmu_reader_open(&reader))
		return;
	for (const char *pmu; (pmu = folder_reader_next(&reader));)
		list_unit(visitor, pmu);
	folder_reader_close(&reader);
}

const struct event_provider pmu_provider = { .parse = pmu_parse, .list = pmu_list };
