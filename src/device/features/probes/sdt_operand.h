/* Translates the arguments of an SDT note, which are an assembler's operands, into fetches. */
#ifndef DEVICE_FEATURES_PROBES_SDT_OPERAND_H
#define DEVICE_FEATURES_PROBES_SDT_OPERAND_H

#include "device/kernel/binary.h"

/*
 * "-4@%edi 8@16(%rbx)" becomes "arg1=%edi:s32 arg2=+16(%rbx):u64". What cannot be read becomes
 * "argN=?". `binary` needs only its architecture, unless an operand names a symbol.
 */
void sdt_translate_operands(const struct binary *binary, const char *operands, char *out,
			    size_t size);

#endif
