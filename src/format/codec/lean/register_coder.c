#include "format/codec/lean/register_coder.h"

#include "format/codec/lean/tokens.h"

/* The program counter is a token for a stretch of code, and this many bits within it. */
#define STRETCH_BITS 6
/* Of this many registers at a time, a token says which are not zero. */
#define REGISTER_GROUP 16

uint64_t code_pc(struct lean_model *model, uint32_t context, uint64_t pc)
{
	uint64_t stretch = pc >> STRETCH_BITS;

	stretch = address_of_token(model, code_token(model, site_at(model, scatter(context), 0),
						     USE_PC, TOKEN_ERASED,
						     token_of_address(model, stretch), &stretch));
	return stretch << STRETCH_BITS |
	       code_tree(&model->coder, context_with(CONTEXT_PC, (uint32_t)stretch), STRETCH_BITS,
			 (unsigned)pc);
}

static uint64_t code_register(struct lean_model *model, struct lean_site *site, unsigned word_size,
			      uint64_t sp, uint64_t value)
{
	unsigned shift = word_size == 8 ? 3 : 2;
	unsigned token = token_of_pointer((uint32_t)(value - sp), shift);

	/* No register ends a stack, so that token is free for the mark of erased data. */
	if (value == SIEVE_ERASED)
		token = TOKEN_END;
	else if (value_of_token(model, token, sp, shift) != value)
		token = token_of_address(model, value);
	token = code_token(model, site, USE_REGISTER, TOKEN_ERASED, token, &value);
	return token == TOKEN_END ? SIEVE_ERASED : value_of_token(model, token, sp, shift);
}

static unsigned code_group_mask(struct lean_model *model, struct lean_site *site, unsigned mask,
				unsigned bits)
{
	unsigned rank = 0;

	while (rank < LEAN_GUESSES &&
	       !code_bit(&model->coder, &model->known.numbered[1][rank][site_record(site)],
			 mask == site->tokens[rank]))
		rank++;
	mask = rank < LEAN_GUESSES ? site->tokens[rank] : code_plain(&model->coder, bits, mask);
	site_learn(site, mask);
	return mask;
}

void code_registers(struct lean_model *model, const struct lean_event *event, struct sample *sample,
		    uint64_t pc, uint64_t sp, uint64_t *out)
{
	uint32_t context = scatter(context_with(CONTEXT_REGISTERS, (uint32_t)(pc >> 8)));
	const uint64_t *values = sample->user.values;
	const unsigned count = event->register_count;
	uint64_t others = 0;

	if (out) {
		values = sample->user.values = memset(out, 0, count * sizeof(*out));
		sample->user.mask = event->coded.layout.user_registers;
	}
	for (unsigned i = count; i--;)
		others += others + (values[i] != 0);
	others &= ~(bit(event->pc_place) | bit(event->sp_place));
	for (unsigned first = 0; first < count; first += REGISTER_GROUP) {
		unsigned mask =
			code_group_mask(model, site_at(model, ~context, first / REGISTER_GROUP),
					(uint16_t)(others >> first),
					(unsigned)min_size(count - first, REGISTER_GROUP));

		for (; mask; mask &= mask - 1) {
			unsigned i = (first + (unsigned)__builtin_ctz(mask)) % 64;
			uint64_t value = code_register(model, site_at(model, context, i),
						       sample_word_size(sample), sp, values[i]);

			if (out)
				out[i] = value;
		}
	}
	if (out) {
		out[event->pc_place] = pc;
		out[event->sp_place] = sp;
	}
}
