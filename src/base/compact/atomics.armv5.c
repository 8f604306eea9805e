/*
 * What the compiler calls for atomic operations, which ARMv5 lacks. libgcc's go through a page of
 * helpers that a kernel for ARMv7 may leave out. musl has chosen what works here.
 */
#include <stdint.h>

extern void (*const __a_barrier_ptr)(void);

/* Gives 0 if it has put `new` in place of `old`. */
extern int (*const __a_cas_ptr)(uint32_t old, uint32_t new, volatile void *word);

/* Clang lets no C function have the name of one of its own. */
void armv5_barrier(void) __asm__("__sync_synchronize");
uint32_t armv5_fetch_and_add(volatile void *word, uint32_t more) __asm__("__sync_fetch_and_add_4");
uint32_t armv5_add_and_fetch(volatile void *word, uint32_t more) __asm__("__sync_add_and_fetch_4");
uint32_t armv5_fetch_and_subtract(volatile void *word,
				  uint32_t less) __asm__("__sync_fetch_and_sub_4");
uint32_t armv5_swap_word(volatile void *word, uint32_t old,
			 uint32_t new) __asm__("__sync_val_compare_and_swap_4");
uint16_t armv5_swap_half(volatile void *place, uint16_t old,
			 uint16_t new) __asm__("__sync_val_compare_and_swap_2");
uint8_t armv5_swap_byte(volatile void *place, uint8_t old,
			uint8_t new) __asm__("__sync_val_compare_and_swap_1");

void armv5_barrier(void)
{
	__a_barrier_ptr();
}

uint32_t armv5_fetch_and_add(volatile void *word, uint32_t more)
{
	for (;;) {
		uint32_t old = *(volatile uint32_t *)word;

		if (!__a_cas_ptr(old, old + more, word))
			return old;
	}
}

uint32_t armv5_add_and_fetch(volatile void *word, uint32_t more)
{
	return armv5_fetch_and_add(word, more) + more;
}

uint32_t armv5_fetch_and_subtract(volatile void *word, uint32_t less)
{
	return armv5_fetch_and_add(word, -less);
}

/* Of the part of a word at `place` that has the bits of `mask`. Gives what that part held. */
static uint32_t compare_and_swap(volatile void *place, uint32_t mask, uint32_t old, uint32_t new)
{
	volatile uint32_t *word = (volatile uint32_t *)((uintptr_t)place & ~(uintptr_t)3);
	unsigned shift = (uintptr_t)place % 4 * 8;

	for (;;) {
		uint32_t whole = *word, part = whole >> shift & mask;

		if (!__a_cas_ptr(whole, part == old ? whole ^ (old ^ new) << shift : whole, word))
			return part;
	}
}

uint32_t armv5_swap_word(volatile void *word, uint32_t old, uint32_t new)
{
	return compare_and_swap(word, UINT32_MAX, old, new);
}

uint16_t armv5_swap_half(volatile void *place, uint16_t old, uint16_t new)
{
	return (uint16_t)compare_and_swap(place, UINT16_MAX, old, new);
}

uint8_t armv5_swap_byte(volatile void *place, uint8_t old, uint8_t new)
{
	return (uint8_t)compare_and_swap(place, UINT8_MAX, old, new);
}
