/* A binary, mapped for as long as its code is studied. Addresses are as linked. */
#ifndef DEVICE_FEATURES_PROBES_CODE_IMAGE_H
#define DEVICE_FEATURES_PROBES_CODE_IMAGE_H

#include "arch/code.h"
#include "device/kernel/binary.h"

struct code_extent {
	unsigned long start;
	unsigned long size;
};

static inline bool range_holds(struct code_extent range, unsigned long address)
{
	return address - range.start < range.size;
}

struct code_image {
	const struct binary *binary;
	struct bytes file;
	unsigned unit; /* instructions start at multiples of this */
	bool is_go;
	struct code_extent text;     /* .text, or without sections the segment of code */
	struct code_extent frames;   /* .eh_frame */
	struct code_extent go_table; /* .gopclntab */
};

int image_open(struct code_image *image, const struct binary *binary, struct error *err);
void image_close(struct code_image *image);

/* The bytes from `address` to the end of its segment, which must have these PF_ flags; or none. */
struct cursor image_at(const struct code_image *image, unsigned long address, uint32_t flags);

struct code_import {
	const char *name;  /* "" for an IFUNC of the binary's own */
	unsigned long own; /* the binary's function of that name, or 0 */
	bool is_glibcs;	   /* as its version tells */
};

/*
 * What the loader puts in the slot at `address`. Gives false for a slot that is not for a function.
 */
bool image_import(const struct code_image *image, unsigned long address,
		  struct code_import *import);

/* The `index`th library that the binary needs, or NULL. */
const char *image_needed(const struct code_image *image, unsigned index);

/*
 * Whether any of the binary's tables of strings has one of these texts, each ended by a '|'. Those
 * tables name its symbols, its sections and the libraries that it needs.
 */
bool image_mentions(const struct code_image *image, const char *texts);

#endif
