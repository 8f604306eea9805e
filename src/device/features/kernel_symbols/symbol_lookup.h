/*
 * Asks the kernel for the symbol at an address, through an eBPF program that prints it with %pS.
 * That takes microseconds, where reading kallsyms takes tens of milliseconds. It needs Linux 5.13
 * and the right to load programs.
 */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_SYMBOL_LOOKUP_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_SYMBOL_LOOKUP_H

#include "format/own_records.h"

#define SYMBOL_LOOKUP_TEXT_SIZE 640

struct symbol_lookup {
	int program; /* or 0 */
	int answer;  /* the map that it prints to */
	char text[SYMBOL_LOOKUP_TEXT_SIZE];
};

bool symbol_lookup_open(struct symbol_lookup *lookup);
void symbol_lookup_close(struct symbol_lookup *lookup);

/* Gives the name as kallsyms has it, valid until the next call. False if there is no symbol. */
bool symbol_lookup_find(struct symbol_lookup *lookup, uint64_t address, struct name_record *symbol);

#endif
