/*
 * A precise sample's program counter is some instructions older than its stack, and on most CPUs
 * than its stack pointer. To unwind it, a host needs the address at the interrupt too, which the
 * kernel gives only as the start of the user call chain. This asks for that chain, and keeps that
 * one entry. Only x86 builds have it.
 */
#ifndef DEVICE_FEATURES_PRECISE_PRECISE_H
#define DEVICE_FEATURES_PRECISE_PRECISE_H

#include "device/recorder/feature.h"

extern const struct feature precise_feature OPTIONAL;

#endif
