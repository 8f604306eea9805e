/* Chooses who tells whether a uprobe's read of memory failed: witnesses, or an eBPF program. */
#ifndef DEVICE_FEATURES_PROBES_WITNESS_CHOICE_H
#define DEVICE_FEATURES_PROBES_WITNESS_CHOICE_H

#include "format/fetch_layout.h"

/* False leaves it to a program, and the recorder refuses the value if it can load none. */
bool witness_is_chosen(enum fetch_kind kind);

#endif
