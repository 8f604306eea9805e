/* Remembers the rule for each address, by module, so that every process shares the work. */
#ifndef HOST_UNWIND_BOOK_RULE_BOOK_H
#define HOST_UNWIND_BOOK_RULE_BOOK_H

#include "base/map.h"
#include "host/unwind/code/code_rule.h"

/* What there is at a run-time address. */
struct rule_site {
	struct mapping *mapping; /* or NULL */
	const struct rule *rule;
};

/* A process, as it is at one sample. */
struct process_view {
	const struct unwind_target *target;
	struct address_space *space;
	uint64_t version;
};

#define RECENT_SITES 8192

struct rule_book {
	bool never_remembers;
	struct explorer *explorer;
	struct table_reader reader;
	struct map modules; /* image and target to struct module_tables */
	struct map rules;   /* place to its rule, which is one of `distinct` */
	struct map distinct;
	struct recent_site {
		uint64_t address;
		uint64_t key; /* the process view's version, and the kind of frame */
		struct rule_site site;
	} recent[RECENT_SITES];
};

struct rule_book *rule_book_create(bool never_remembers);
void rule_book_destroy(struct rule_book *book);

/* False where the host has nothing of the module. */
bool rule_book_place(struct rule_book *book, const struct process_view *process,
		     struct mapping *mapping, const struct frame_state *frame,
		     struct module_place *place);

/* Returns the book's own copy of a finished rule. */
const struct rule *rule_book_keep(struct rule_book *book, const struct rule *rule);

struct rule_site rule_book_look_up(struct rule_book *book, const struct process_view *process,
				   const struct frame_state *frame);

static inline struct rule_site rule_book_site(struct rule_book *book,
					      const struct process_view *process,
					      const struct frame_state *frame)
{
	uint64_t key = process->version << 4 | (process->target->word_size & 8) |
		       (unsigned)frame->is_compact << 2 | (unsigned)frame->after_call << 1 | 1;
	struct recent_site *recent = &book->recent[hash_u64(frame->pc + key) % RECENT_SITES];

	if (recent->address != frame->pc || recent->key != key || book->never_remembers)
		*recent = (struct recent_site){ frame->pc, key,
						rule_book_look_up(book, process, frame) };
	return recent->site;
}

#endif
