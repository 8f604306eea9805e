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

/* What this machine has at the path of a module that has no build id and no fingerprint. */
enum host_file {
	HOST_FILE_MAPPED,  /* the very file */
	HOST_FILE_CHANGED, /* that file, but it has changed since it was mapped */
	HOST_FILE_ANOTHER, /* or none */
};

struct module_identity {
	enum module_kind kind;
	const char *path;
	struct build_id build_id;
	uint64_t fingerprint;	    /* or 0 */
	uint64_t names_fingerprint; /* or 0 */
	struct file_identity file;  /* or zeros */
	const struct arch *arch;    /* the kernel's, or NULL; for a vDSO, the process's */
	bool foreign;		    /* recorded on another machine */
	/* For the kernel itself: the symbol whose address is its mapping's offset. Else NULL. */
	const char *reference;
	enum host_file host_file;

	/* For an ELF file inside another: where, and how much of `path` is the other's. Else 0. */
	uint64_t member_start;
	uint32_t container_length;

	/* Of its first mapping. The size is 0 unless that was of code. */
	uint64_t mapped_time;
	uint64_t mapped_offset;
	uint64_t mapped_size;
};

/* Whether only the path is known, and the inode shows that the host still has that very file. */
static inline bool module_identity_is_proven_here(const struct module_identity *module)
{
	return module->kind == MODULE_FILE && module->file.inode && !module->build_id.size &&
	       !module->fingerprint && module->host_file == HOST_FILE_MAPPED;
}

#endif
