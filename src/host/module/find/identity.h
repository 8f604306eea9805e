/* What a recording knows of a module, by which the host finds and checks its files. */
#ifndef HOST_MODULE_FIND_IDENTITY_H
#define HOST_MODULE_FIND_IDENTITY_H

#include "arch/arch.h"
#include "format/task_records.h"

enum module_kind {
	MODULE_FILE,
	MODULE_VDSO,
	MODULE_KERNEL,	  /* the kernel or one of its modules */
	MODULE_ANONYMOUS, /* code that no file holds, such as a JIT's */
};

struct module_identity {
	enum module_kind kind;
	const char *path;
	struct build_id build_id;
	uint64_t fingerprint;	   /* or 0 */
	struct file_identity file; /* or zeros */
	const struct arch *arch;   /* the kernel's, or NULL; for a vDSO, the process's */
	bool foreign;		   /* recorded on another machine */
	/* For the kernel itself: the symbol whose address is its mapping's offset. Else NULL. */
	const char *reference;
};

#endif
