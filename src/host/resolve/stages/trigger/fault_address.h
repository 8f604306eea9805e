/* Works out a fault's address from its instruction and registers, where the recorder had none. */
#ifndef HOST_RESOLVE_STAGES_TRIGGER_FAULT_ADDRESS_H
#define HOST_RESOLVE_STAGES_TRIGGER_FAULT_ADDRESS_H

#include "host/resolve/model/trigger_story.h"

/*
 * Sets the address of the story's trigger, but only if that is sure: the instruction has one
 * operand in memory, and the sieve has left the registers of which that is made. `crash` is the
 * trigger's own sample.
 */
void fault_address_deduce(const struct resolved *crash, struct trigger_story *story);

#endif
