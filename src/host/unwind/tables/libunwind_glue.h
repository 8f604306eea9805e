/*
 * The body of each libunwind_ARCHITECTURE.c, since libunwind's types and names differ by target.
 * That file defines GLUE_NAME, and GLUE_REGISTER() from DWARF's numbers to libunwind's.
 */
#include "host/unwind/tables/libunwind.h"

/* A damaged entry can make libunwind loop. It is stopped by refusing to read on. */
#define READ_BUDGET (1 << 20)

int UNW_OBJ(dwarf_extract_proc_info_from_fde)(unw_addr_space_t space, unw_accessors_t *accessors,
					      unw_word_t *entry, unw_proc_info_t *info,
					      unw_word_t base, int need_unwind_info,
					      int is_debug_frame, void *argument);

struct glue_call {
	const struct libunwind_request *request;
	struct elf_span table;
	unsigned reads_left;
	/* libunwind is reading an entry's header, whose personality routine is of no interest. */
	bool in_header;
	struct table_row *row;
	bool found;
};

static struct glue_call call_for(const struct libunwind_request *request)
{
	return (struct glue_call){ request, request->entry->table, .reads_left = READ_BUDGET };
}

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
	if (touches_table || call->in_header ||
	    (request->entry->format != TABLE_EXIDX && address - request->address + 8 < 32))
		return 0;
	if (!request->read || !request->read(request->context, address, &word))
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
	if (wanted == GLUE_REGISTER(pc) || !request->frame) {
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
	struct glue_call *call = argument;
	const struct table_entry *entry = call->request->entry;
	unw_word_t position = (unw_word_t)entry->address;
	int status;

	(void)address;
	if (entry->format == TABLE_EXIDX) {
		info->format = UNW_INFO_FORMAT_ARM_EXIDX;
		info->unwind_info = (void *)(uintptr_t)position;
		return 0;
	}
	call->in_header = true;
	status = UNW_OBJ(dwarf_extract_proc_info_from_fde)(
		space, unw_get_accessors(space), &position, info, (unw_word_t)entry->table.address,
		need_unwind_info, entry->format == TABLE_DEBUG_FRAME, call);
	call->in_header = false;
	return status == 0 && need_unwind_info && !info->unwind_info ? -UNW_EINVAL : status;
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

	/* libunwind's cache goes by address, and link-time addresses repeat between modules. */
	if (space)
		unw_set_caching_policy(space, UNW_CACHE_NONE);
	return space;
}

static void close_space(void *space)
{
	unw_destroy_addr_space(space);
}

static int64_t sign_extended(unw_word_t word)
{
	return sizeof(word) == 4 ? (int32_t)word : (int64_t)word;
}

static void copy_column(struct table_row *row, unsigned number, uint8_t place, unw_word_t value)
{
	row->places[number] = place;
	row->values[number] = place == ROW_AT_CFA ? sign_extended(value) : (int64_t)value;
}

/*
 * A state is the return column, then a byte and a word for each column, in two arrays. The last
 * two columns are the CFA's register and offset.
 */
static int take_row(void *argument, void *state, size_t size, unw_word_t start, unw_word_t end)
{
	struct glue_call *call = argument;
	size_t columns = (size - sizeof(unw_word_t)) / (1 + sizeof(unw_word_t));
	const unw_word_t *words = state;
	const uint8_t *places = (const uint8_t *)(words + 1);
	const unw_word_t *values = words + size / sizeof(unw_word_t) - columns;

	if (call->request->address < start || call->request->address >= end)
		return 0;
	call->row->return_column = words[0];
	for (unsigned number = 0; number <= call->request->target->pc; number++)
		copy_column(call->row, number, places[number], values[number]);
	copy_column(call->row, REGISTER_CFA, places[columns - 2], values[columns - 2]);
	call->row->cfa_offset = sign_extended(values[columns - 1]);
	call->found = true;
	return -UNW_ESTOPUNWIND;
}

static bool find_row(void *space, const struct libunwind_request *request, struct table_row *row)
{
	struct glue_call call = call_for(request);
	unw_cursor_t cursor;

	call.row = row;
	if (unw_init_remote(&cursor, space, &call) == 0)
		unw_reg_states_iterate(&cursor, take_row, &call);
	return call.found;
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
	struct glue_call call = call_for(request);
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

const struct libunwind_glue GLUE_NAME = { open_space, close_space, find_row, step };
