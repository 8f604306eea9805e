/*
 * What else may run in the target's process. Where the code of a hijacked call cannot be followed,
 * it is safe only if none of that throws, switches stacks or asks for its caller.
 */
#ifndef DEVICE_FEATURES_PROBES_CODE_COMPANY_H
#define DEVICE_FEATURES_PROBES_CODE_COMPANY_H

#include "device/features/probes/code/body.h"

struct hijack_scene {
	const struct code_image *image;
	const struct code_image *program; /* that of the target, or NULL if it is not known */
	unsigned long function;		  /* the start of the probed function */
	const char *name;		  /* its name, or its address */
	bool trusted;			  /* the user vouches for what cannot be followed */
	bool recurses; /* set if the function may be called again during a hijacked call */
};

/* Whether a name matches one of a list of patterns, as names.h has them. */
bool name_is_among(const char *patterns, const char *name);

/* Other kernels notice a hijacked call that longjmp() has ended. Arm's and MIPS's return to it. */
bool company_keeps_stale_calls(const struct code_image *image);

bool company_is_c_library(const struct code_image *image);

/* Whether the probed binary can only get this function from the C library. */
bool company_imports_from_c_library(const struct hijack_scene *scene,
				    const struct code_import *import);

/* Whether this function of the C library runs none of the program's code, here. */
bool company_c_function_is_contained(const struct hijack_scene *scene, const char *name);

/* Whether the program may start other programs. */
bool company_starts_programs(const struct code_image *program);

/* Whether all code in the process is known, and none of it can harm a hijacked call. */
bool company_is_harmless(const struct hijack_scene *scene);

#endif
