/* A module's instructions, to be shown. */
#ifndef HOST_MODULE_MODULE_CODE_H
#define HOST_MODULE_MODULE_CODE_H

#include "host/module/code/disassembly.h"
#include "host/module/module.h"

/*
 * Disassembles the function that starts at a link-time address, and that reaches at least to the
 * instruction at `last`. False if this host lacks that code.
 */
bool module_disassemble(struct module *module, uint64_t start, uint64_t last,
			disassembly_taker *take, void *context);

#endif
