/*
 * The kernel's own return probe, a uretprobe, hijacks a call: it replaces the return address until
 * the call is over. That ends the program if an exception unwinds through the call or the thread
 * switches stacks in it, and misleads code that reads the address. This tells when none can happen.
 */
#ifndef DEVICE_FEATURES_PROBES_CODE_HIJACK_H
#define DEVICE_FEATURES_PROBES_CODE_HIJACK_H

#include "device/features/probes/code/company.h"

extern const char hijack_unknown[];

/*
 * What could go wrong if the call that `jump` goes on with were hijacked, as the end of a sentence
 * about "the code that it leads to"; or NULL. It is hijack_unknown where nothing is certain.
 */
const char *hijack_danger(struct hijack_scene *scene, const struct code_step *jump);

#endif
