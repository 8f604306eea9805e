/*
 * The body of each libunwind_ARCHITECTURE.c, since libunwind's types and names differ by target.
 * That file defines GLUE_NAME, and GLUE_REGISTER() from DWARF's numbers to libunwind's.
 */
#include "host/unwind/tables/libunwind.h"

/* A damaged entry can make libunwind loop. It is stopped by refusing to read on. */
#define READ_BUDGET (1 << 20)

#define EXIDX_ENTRY_SIZE 8

struct glue_call {
	const struct libunwind_request *request;
	struct elf_span table;
	unsigned reads_left;
};

/* libunwind reads whole aligned words, which may reach over either end of the table. */
static int read_at_edge(struct glue_call *call, unw_word_t address, unw_word_t *value)
{
	const struct libunwind_request *request = call->request;
	bool touches_table = false;
	uint64_t word;

	*value = 0;
	for (unsigned i = 0; i < sizeof(*value); i++) {
		uint64_t offset = address + i - call->table.address;

		if (offset < call->table.bytes.size) {
			*value |= (unw_word_t)call->table.bytes.data[offset] << 8 * i;
			touches_table = true;
		}
	}
	/*
	 * libunwind also reads the code, to look for a signal's trampoline. It gets zeros, which
	 * are none.
	 */
	if (touches_table || (!request->is_exidx && address - request->address + 8 < 32))
		return 0;
	if (!request->read(request->context, address, &word))
		return -UNW_EINVAL;
	*value = (unw_word_t)word;
	return 0;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
			 void *argument)
{
	struct glue_call *call = argument;
	uint64_t offset = address - call->table.address;

	(void)space;
	if (write || !call->reads_left)
		return -UNW_EINVAL;
	call->reads_left--;
	if (offset >= call->table.bytes.size || call->table.bytes.size - offset < sizeof(*value))
		return read_at_edge(call, address, value);
	memcpy(value, call->table.bytes.data + offset, sizeof(*value));
	return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t wanted, unw_word_t *value,
			   int write, void *argument)
{
	const struct libunwind_request *request = ((struct glue_call *)argument)->request;
	int pc = request->target->pc;

	(void)space;
	if (write)
		return -UNW_EREADONLYREG;
	if (wanted == GLUE_REGISTER(pc)) {
		*value = (unw_word_t)request->address;
		return 0;
	}
	for (int number = 0; number < pc; number++) {
		if (wanted == GLUE_REGISTER(number) && frame_knows(request->frame, number)) {
			*value = (unw_word_t)request->frame->values[number];
			return 0;
		}
	}
	return -UNW_EBADREG;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
			  int need_unwind_info, void *argument)
{
	const struct libunwind_request *request = ((struct glue_call *)argument)->request;
	unw_word_t table = (unw_word_t)request->table.address;

	/* The copy of an EXIDX entry says that its code starts at the entry itself. */
	if (request->is_exidx)
		return unw_get_proc_info_in_range(0, UINT32_MAX, 0, 0, table, EXIDX_ENTRY_SIZE,
						  space, table, info, need_unwind_info, argument);
	return unw_get_proc_info_in_range(0, UINT32_MAX, table,
					  (unw_word_t)request->table.bytes.size, 0, 0, space,
					  address, info, need_unwind_info, argument);
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
	(void)space, (void)info, (void)argument;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *argument)
{
	(void)space, (void)list, (void)argument;
	return -UNW_ENOINFO;
}

static int no_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
			     int write, void *argument)
{
	(void)space, (void)number, (void)value, (void)write, (void)argument;
	return -UNW_EBADREG;
}

static int no_name(unw_addr_space_t space, unw_word_t address, char *name, size_t size,
		   unw_word_t *offset, void *argument)
{
	(void)space, (void)address, (void)name, (void)size, (void)offset, (void)argument;
	return -UNW_ENOINFO;
}

static void *open_space(void)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = release_procedure,
		.get_dyn_info_list_addr = no_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
		.access_fpreg = no_float_register,
		.get_proc_name = no_name,
	};
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);

	/* libunwind's cache goes by address, and all copies of entries are at the same one. */
	if (space)
		unw_set_caching_policy(space, UNW_CACHE_NONE);
	return space;
}

static void close_space(void *space)
{
	unw_destroy_addr_space(space);
}

/*
 * On aarch64, libunwind clears the return address at a frame pointer of zero, though the table goes
 * on. This reads the address itself.
 */
static uint64_t stored_link(unw_cursor_t *cursor, const struct libunwind_request *request)
{
	unw_save_loc_t place;
	uint64_t value = 0;

	if (unw_get_save_loc(cursor, request->target->link, &place) < 0)
		return 0;
	if (place.type == UNW_SLT_REG && frame_knows(request->frame, (unsigned)place.u.regnum))
		return request->frame->values[place.u.regnum];
	if (place.type == UNW_SLT_MEMORY)
		request->read(request->context, place.u.addr, &value);
	return value;
}

static bool step(void *space, const struct libunwind_request *request, struct frame_state *caller)
{
	struct glue_call call = { request, request->table, READ_BUDGET };
	unw_cursor_t cursor;
	unw_word_t value;

	if (unw_init_remote(&cursor, space, &call) < 0 || unw_step(&cursor) < 0 ||
	    unw_get_reg(&cursor, UNW_REG_IP, &value) < 0)
		return false;
	caller->pc = value;
	caller->known = 0;
	for (int number = 0; number < request->target->pc; number++)
		if (unw_get_reg(&cursor, GLUE_REGISTER(number), &value) == 0)
			frame_set(caller, number, value);
	if (!caller->pc && request->target->address_widths)
		caller->pc = stored_link(&cursor, request);
	return true;
}

const struct libunwind_glue GLUE_NAME = { open_space, close_space, step };
