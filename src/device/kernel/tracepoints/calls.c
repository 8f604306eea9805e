#include "device/kernel/tracepoints/calls.h"

#include "arch/syscalls.h"
#include "base/heap.h"
#include "base/text.h"

#define FILTER_SIZE 4096 /* the kernel's limit */
#define ENTRY "raw_syscalls:sys_enter"

static size_t place_of(unsigned number)
{
	return min_size(number - arch_native->first_call, CALL_NUMBERS);
}

/*
 * MIPS's first call, which glibc's syscall() makes, stands for the one in its first argument. Its
 * entry shows the other arguments as that call's, and its exit has that call's number.
 */
static bool is_indirect(unsigned number)
{
	return arch_native->first_call && number == arch_native->first_call;
}

static void fill_flags(struct chosen_calls *calls, const struct arch *arch,
		       const struct call_choice *choice)
{
	calls->arch = arch;

	for (size_t i = 0; arch; i++, arch = arch->partner) {
		for (struct arch_syscall call = { 0 }; arch_next_syscall(arch, &call);)
			calls->flags[i][place_of(call.number)] =
				(uint8_t)choice->choose(choice->patterns, call.name);
	}
}

/* A filter cannot tell 32-bit from 64-bit calls, so it passes both. NULL if it is too long. */
static char *make_filter(const struct arch *arch, const struct call_choice *choice)
{
	char filter[FILTER_SIZE] = "id<0"; /* sigreturn forgets its number */
	struct chosen_calls calls = { 0 };

	fill_flags(&calls, arch, choice);
	for (unsigned number = 0; number < CALL_NUMBERS; number++) {
		size_t used = strlen(filter);

		if ((calls.flags[0][number] || calls.flags[1][number] ||
		     is_indirect(arch_native->first_call + number)) &&
		    !text_format(filter + used, sizeof(filter) - used, "||id==%u",
				 arch_native->first_call + number))
			return NULL;
	}
	return heap_text(filter);
}

int calls_add_events(struct event_list *list, const struct arch *arch,
		     const struct call_choice *choice, struct error *err)
{
	for (int exit = 0; exit <= 1; exit++) {
		struct event_spec *spec = traced_add(list, exit ? "raw_syscalls:sys_exit" : ENTRY,
						     NULL, choice->role, err);

		if (!spec && err->usage)
			return fail(err, "system calls cannot be traced\n"
					 "the kernel needs CONFIG_FTRACE_SYSCALLS");
		if (!spec)
			return -1;
		spec->filter = *choice->patterns ? make_filter(arch, choice) : NULL;
		/* Any register brings the process's word size with it. */
		spec->attr.sample_type |= PERF_SAMPLE_REGS_USER;
		spec->attr.sample_regs_user = bit(arch->pc);
		if (arch_native->first_call)
			spec->attr.sample_regs_user |= bit(arch->arguments[0]);
	}
	return 0;
}

static const struct event_spec *find_entry(const struct event_list *list, uint32_t role)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct event_spec *spec = &list->events[i];

		if (spec->roles == role && text_after(spec->name, ENTRY))
			return spec;
	}
	return NULL;
}

void calls_start(struct chosen_calls *calls, const struct event_list *list, const struct arch *arch,
		 const struct call_choice *choice)
{
	calls->entry = find_entry(list, choice->role);
	if (calls->entry)
		calls->id = traced_field(list, calls->entry, " id;");
	fill_flags(calls, arch, choice);
}

void calls_release(const struct event_list *list, uint32_t role)
{
	const struct event_spec *entry = find_entry(list, role);

	for (size_t i = 0; entry && i < 2; i++)
		free((char *)entry[i].filter);
}

bool calls_read(struct chosen_calls *calls, uint32_t event, const struct sample *sample,
		struct call_sample *call)
{
	if (!calls->entry || event - calls->entry->index > 1)
		return false;
	call->arch = arch_for_abi(calls->arch, sample->user.abi);
	call->number = (uint32_t)tracefs_field_read(calls->id, 0, sample->raw);
	call->exit = event != calls->entry->index;

	uint64_t first;

	if (is_indirect(call->number) &&
	    sample_register(&sample->user, call->arch->arguments[0], &first))
		call->number = (uint32_t)first;

	/* A 32-bit build under a 64-bit kernel does not know the numbers of 64-bit processes. */
	bool foreign = sample->user.abi == PERF_SAMPLE_REGS_ABI_64 && call->arch->word_size == 4;

	call->flags = &calls->flags[call->arch != calls->arch]
				   [foreign ? CALL_NUMBERS : place_of(call->number)];
	for (unsigned i = 0; i < COUNT_OF(call->words); i++)
		call->words[i] = tracefs_field_read(calls->id, i + 1, sample->raw);
	return true;
}
