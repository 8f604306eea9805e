#include "host/resolve/stages/trace/pt/signals.h"

#include "base/text.h"
#include "host/resolve/stages/trace/pt/packets.h"

#define TSC_BITS 56 /* how much of the counter a TSC packet holds */
#define MOST_TICKS_AHEAD ((int64_t)1 << 32)

struct signal_reading {
	struct trace_piece *piece;
	const struct pt_setup *setup;
	struct pt_query_decoder *decoder;
	uint64_t counter;
	uint64_t time; /* that counter as a time */
	uint8_t mode;
};

static struct pt_cpu read_processor(const char *text)
{
	const char *numbers = text_after(text, "GenuineIntel");
	unsigned long values[3] = { 0 };

	for (size_t i = 0; numbers && *numbers && i < COUNT_OF(values); i++) {
		char *end;

		values[i] = strtoul(numbers + 1, &end, 10);
		numbers = end;
	}
	return (struct pt_cpu){ numbers ? pcv_intel : pcv_unknown, (uint16_t)values[0],
				(uint8_t)values[1], (uint8_t)values[2] };
}

void pt_setup_read(struct pt_setup *setup, const struct trace *trace)
{
	const uint64_t *words = trace->unit.words;
	uint64_t period_mask = words[PT_INFO_MTC_PERIOD_MASK];
	struct pt_config *config = &setup->config;

	setup->time = trace->unit.time;
	pt_config_init(config);
	config->cpu = read_processor(trace_unit_processor(trace->host->catalog));
	pt_cpu_errata(&config->errata, &config->cpu);
	config->cpuid_0x15_ebx = (uint32_t)words[PT_INFO_TSC_PER_CRYSTAL_NUMERATOR];
	config->cpuid_0x15_eax = (uint32_t)words[PT_INFO_TSC_PER_CRYSTAL_DENOMINATOR];
	config->nom_freq = (uint8_t)words[PT_INFO_NOMINAL_RATIO];
	if (period_mask)
		config->mtc_freq = ((trace->event->attr.config & period_mask) >>
				    __builtin_ctzll(period_mask)) &
				   15;
}

/* The buffer's own timestamp supplies the bits that the packets lack. */
static void set_counter(struct signal_reading *reading, uint64_t counter)
{
	uint64_t reference = reading->piece->reference;
	int64_t ahead = (int64_t)((counter - reference) << (64 - TSC_BITS)) >> (64 - TSC_BITS);

	if (counter == reading->counter || !reading->setup->time.valid)
		return;
	/* Damage can look like a timestamp, and one from the future would hold up all after it. */
	if (reference && ahead > MOST_TICKS_AHEAD)
		return;
	reading->counter = counter;
	if (reference >> TSC_BITS)
		counter = reference + (uint64_t)ahead;
	reading->time = min_u64(time_from_counter(&reading->setup->time, counter), TRACE_NEVER - 1);
}

static void read_clock(struct signal_reading *reading)
{
	uint64_t counter;

	if (pt_qry_time(reading->decoder, &counter, NULL, NULL) >= 0)
		set_counter(reading, counter);
}

static struct signal *last_signal(const struct signal_reading *reading)
{
	struct trace_piece *piece = reading->piece;

	return piece->signals.count ? &piece->signals.items[piece->signals.count - 1] : NULL;
}

static struct signal *add(struct signal_reading *reading, enum signal_kind kind, bool has_to,
			  uint64_t to)
{
	struct signal *signal = VECTOR_ADD(&reading->piece->signals);

	*signal = (struct signal){ .time = reading->time,
				   .to = has_to ? to : 0,
				   .kind = kind,
				   .mode = reading->mode,
				   .has_to = has_to };
	return signal;
}

/* libipt tells of a new mode before or after the branch that enters it. */
static void add_mode(struct signal_reading *reading, const struct pt_event *event)
{
	struct signal *last = last_signal(reading);
	uint64_t ip = event->variant.exec_mode.ip;

	reading->mode = event->variant.exec_mode.mode;
	if (last && last->has_to && last->to == ip && last->kind != SIGNAL_PTWRITE)
		last->mode = reading->mode;
	else if (event->status_update && !event->ip_suppressed)
		add(reading, SIGNAL_POSITION, true, ip);
}

static void add_event(struct signal_reading *reading, const struct pt_event *event)
{
	bool known = !event->ip_suppressed;

	if (event->has_tsc)
		set_counter(reading, event->tsc);
	switch (event->type) {
	case ptev_enabled:
		add(reading, event->status_update ? SIGNAL_POSITION : SIGNAL_ENABLE, known,
		    event->variant.enabled.ip);
		break;
	case ptev_disabled:
		add(reading, event->status_update ? SIGNAL_POSITION : SIGNAL_DISABLE, known,
		    event->variant.disabled.ip);
		break;
	case ptev_async_disabled:
		add(reading, SIGNAL_SUSPEND, known, event->variant.async_disabled.ip)->from =
			event->variant.async_disabled.at;
		break;
	case ptev_async_branch:
		add(reading, known ? SIGNAL_INTERRUPT : SIGNAL_SUSPEND, known,
		    event->variant.async_branch.to)
			->from = event->variant.async_branch.from;
		break;
	case ptev_overflow:
		add(reading, SIGNAL_OVERFLOW, known, event->variant.overflow.ip);
		break;
	case ptev_ptwrite:
		add(reading, SIGNAL_PTWRITE, known, event->variant.ptwrite.ip)->value =
			event->variant.ptwrite.payload;
		break;
	case ptev_exec_mode:
		add_mode(reading, event);
		break;
	default:
		break;
	}
}

static void add_outcome(struct signal_reading *reading, bool taken)
{
	struct signal *signal = last_signal(reading);

	if (!signal || signal->kind != SIGNAL_OUTCOMES || signal->count == 64 ||
	    signal->time != reading->time)
		signal = add(reading, SIGNAL_OUTCOMES, false, 0);
	signal->value |= (uint64_t)taken << signal->count++;
}

/*
 * Takes libipt's next item, of whichever kind: a query for the wrong kind leaves the item in place.
 * Returns libipt's status.
 */
static int read_next(struct signal_reading *reading, int status)
{
	struct pt_event event;
	uint64_t target = 0;
	int taken;

	if (status & pts_event_pending) {
		status = pt_qry_event(reading->decoder, &event, sizeof(event));
		if (status >= 0)
			add_event(reading, &event);
		return status;
	}
	status = pt_qry_cond_branch(reading->decoder, &taken);
	if (status >= 0) {
		read_clock(reading);
		add_outcome(reading, taken);
	} else if (status == -pte_bad_query &&
		   (status = pt_qry_indirect_branch(reading->decoder, &target)) >= 0) {
		read_clock(reading);
		add(reading, SIGNAL_TARGET, !(status & pts_ip_suppressed), target);
	}
	return status;
}

/* Reads from the PSB at `offset` until the end or an error. Returns where it got to. */
static size_t read_from(struct signal_reading *reading, size_t offset)
{
	uint64_t ip = 0, reached = 0;
	int status = pt_qry_sync_set(reading->decoder, &ip, offset);

	if (status >= 0) {
		read_clock(reading);
		add(reading, SIGNAL_POSITION, !(status & pts_ip_suppressed), ip);
	}
	while (status >= 0)
		status = read_next(reading, status);
	if (status == -pte_eos)
		return reading->piece->bytes.size;
	add(reading, SIGNAL_DAMAGE, false, 0)->value = pt_errcode(status);
	pt_qry_get_offset(reading->decoder, &reached);
	/* A damaged packet may have swallowed the start of the next PSB. */
	return max_u64(offset + PSB_SIZE, reached - min_u64(reached, PSB_SIZE));
}

void piece_decode(struct trace_piece *piece, const struct pt_setup *setup)
{
	struct pt_config config = setup->config;
	struct signal_reading reading = { .piece = piece, .setup = setup, .mode = ptem_64bit };
	size_t offset = pt_find_psb(piece->bytes, 0);

	config.begin = (uint8_t *)(uintptr_t)piece->bytes.data;
	config.end = config.begin + piece->bytes.size;
	reading.decoder = pt_qry_alloc_decoder(&config);
	if (piece->before)
		add(&reading, SIGNAL_BREAK, false, 0)->value = piece->before;
	else if (offset)
		add(&reading, SIGNAL_DAMAGE, false, 0)->value = pte_nosync;
	if (!reading.decoder)
		add(&reading, SIGNAL_DAMAGE, false, 0)->value = pte_nomem;
	while (reading.decoder && offset < piece->bytes.size)
		offset = pt_find_psb(piece->bytes, read_from(&reading, offset));
	pt_qry_free_decoder(reading.decoder);
	/* Signals from before the first timestamp are taken to lie just before it. */
	for (size_t i = min_u64(piece->signals.count, 4); i-- > 1;) {
		if (!piece->signals.items[i - 1].time)
			piece->signals.items[i - 1].time = piece->signals.items[i].time;
	}
}
