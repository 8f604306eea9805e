#include "host/resolve/stages/calls/call_facts.h"

#include "base/text.h"

#define FIRST_LATE_NUMBER 451
#define FIRST_ARM_PRIVATE_NUMBER 0xf0001

/* Each has its `enum call_effect` in place of a signature. */
static const char effects[] = "open creat openat openat2:o\n"
			      "close:c\n"
			      "close_range:r\n"
			      "dup dup2 dup3:d\n"
			      "fcntl fcntl64:t\n"
			      "chdir fchdir:w\n"
			      "fork vfork clone clone3:f\n";

/* What follows the colon in the line that has the name before it, or NULL. */
static const char *find_line(const char *lines, const char *name, size_t length)
{
	for (const char *word = lines; word && *word; word++) {
		size_t size = strcspn(word, " :");

		if (size == length && !strncmp(word, name, length))
			return strchr(word, ':') + 1;
		word = word[size] == ':' ? strchr(word, '\n') : word + size;
	}
	return NULL;
}

static const char *find_signature(const struct call_abi *abi, const char *name)
{
	static const char *const suffixes[] = { "", "_time64", "64", "32" };

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		if (!text_ends_with(name, suffixes[i]))
			continue;

		size_t length = strlen(name) - strlen(suffixes[i]);
		const char *line = abi ? find_line(abi->signatures, name, length) : NULL;

		if (!line)
			line = find_line(common_signatures, name, length);
		if (line)
			return line;
	}
	return "h h h h h h\n";
}

struct call_argument call_read_argument(const char **words, struct constant_book *book)
{
	struct call_argument argument = { .type = ARGUMENT_UNUSED, .optional = **words == '?' };
	const char *word = *words + argument.optional;
	size_t length = strcspn(word, " )\n");

	if (length == 1)
		argument.type = (enum argument_type)word[0];
	if (length > 1) {
		char name[32];

		text_copy_part(name, sizeof(name), word, length);
		argument.type = ARGUMENT_CONSTANTS;
		argument.set = constants_find(book, name);
	}
	*words = word + length + (word[length] == ' ');
	return argument;
}

static bool has_list(const struct call_argument *argument, const char *name)
{
	return argument->set && text_equal(argument->set->list->name, name);
}

static void note_argument(struct call_facts *facts, const struct call_argument *argument)
{
	uint8_t position = argument->place + 1;

	if (argument->type == ARGUMENT_DESCRIPTOR && !facts->descriptor)
		facts->descriptor = position;
	if (argument->type == ARGUMENT_FOLDER && !facts->path)
		facts->folder = position;
	if (argument->type == ARGUMENT_PATH && !facts->path)
		facts->path = position;
	if (has_list(argument, "open") || has_list(argument, "status"))
		facts->flags = position;
	if (has_list(argument, "map"))
		facts->map_flags = position;
	if (argument->type == ARGUMENT_PATH || argument->type == ARGUMENT_TARGET)
		facts->paths[facts->path_count++] = argument->place;
	facts->arguments[facts->argument_count++] = *argument;
}

struct call_facts call_facts_of(const char *name, struct constant_book *book, unsigned word_size)
{
	const struct call_abi *abi = book->abi;
	const char *effect = find_line(effects, name, strlen(name));
	struct call_facts facts = { .effect = effect ? (enum call_effect) * effect : EFFECT_NONE };
	bool has_short_ids = abi && abi->has_short_ids && !text_ends_with(name, "32");

	for (const char *words = find_signature(abi, name); *words != '\n';) {
		struct call_argument argument = call_read_argument(&words, book);
		enum argument_type type = argument.type;
		bool is_spread = type == ARGUMENT_WIDE && word_size == 4;
		unsigned place = facts.register_count;
		unsigned size =
			is_spread || type == ARGUMENT_LOW_HIGH || type == ARGUMENT_HIGH_LOW ? 2 : 1;

		if (is_spread && abi && abi->aligns_pairs)
			place += place % 2;
		facts.is_cut = place + size > CALL_REGISTERS;
		if (facts.is_cut)
			break;
		if (is_spread && book->arch && book->arch->big_endian)
			argument.type = ARGUMENT_HIGH_LOW;
		if (type == ARGUMENT_SHORT_OWNER && !has_short_ids)
			argument.type = ARGUMENT_OWNER;
		argument.place = (uint8_t)place;
		facts.register_count = (uint8_t)(place + size);
		note_argument(&facts, &argument);
	}
	return facts;
}

static const char *name_at(const char *const *names, size_t count, uint64_t index)
{
	return index < count ? names[index] : NULL;
}

const char *call_late_name(const struct arch *arch, uint64_t number)
{
	/* New calls have one number on all architectures, counted from the first call. */
	static const char *const late[] = {
		"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
		"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
		"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
		"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
		"open_tree_attr",    "file_getattr",	  "file_setattr",
	};
	static const char *const arm_private[] = { "breakpoint", "cacheflush", "usr26",
						   "usr32",	 "set_tls",    "get_tls" };

	if (number >= FIRST_ARM_PRIVATE_NUMBER)
		return name_at(arm_private, COUNT_OF(arm_private),
			       number - FIRST_ARM_PRIVATE_NUMBER);
	return name_at(late, COUNT_OF(late),
		       number - FIRST_LATE_NUMBER - (arch ? arch->first_call : 0));
}

const char *call_error_name(struct constant_book *book, int64_t result)
{
	const struct constant *error =
		result < 0 ? constants_value(constants_find(book, "error"), -(uint64_t)result)
			   : NULL;

	return error ? error->name : NULL;
}
