/* One search for a file: finder.c says where to look, and search.c judges what is there. */
#ifndef HOST_MODULE_FIND_SEARCH_H
#define HOST_MODULE_FIND_SEARCH_H

#include "base/string_pool.h"
#include "host/module/find/finder.h"

enum search_goal {
	SEEK_CODE,
	SEEK_DEBUG,  /* DWARF, or failing that a symbol table */
	SEEK_SHARED, /* a dwz file */
	SEEK_MEMBER, /* an ELF file inside the module's, which nothing has identified */
};

/* How a path came up, which decides whether a wrong file there is worth a warning. */
enum lead {
	LEAD_GUESS,  /* no warning */
	LEAD_HOST,   /* a warning if the right file is found nowhere */
	LEAD_CHOSEN, /* a warning, since the user gave the place; but see `struct rejections` */
};

struct rejected_file {
	char *path; /* NULL where there is none */
	char *why;
	struct build_id build_id;
};

/*
 * Shared by all searches, so that no file is warned of twice. Recordings of two builds need both
 * builds' files, and each is the wrong one for the other. So unless a module's code is missing for
 * it, a warning is held until the end, and is dropped if the file is that of another module.
 */
struct rejections {
	const struct notifier *notifier;
	struct string_pool paths; /* that were warned of */
	struct string_pool used;  /* the paths of files that were right for some module */
	VECTOR(struct rejected_file) held;
};

/* The first of these that is known identifies the file: build id, checksum, fingerprint. */
struct file_search {
	enum search_goal goal;
	const struct module_identity *module;
	struct build_id build_id;
	bool has_checksum;
	uint32_t checksum; /* from .gnu_debuglink */
	uint64_t fingerprint;
	/* The module's file, or NULL. What it was made from passes, whatever its fingerprint. */
	struct elf_image *packed;
	/* The module has symbols already, so a file with only those is of no use. */
	bool has_symbols;
	bool optional;	  /* finding nothing does no harm */
	const char *skip; /* the path of the file that it has already, or NULL */
	uint64_t start;	  /* where the ELF file is expected in the files that are tried next */
	struct rejections *rejections;

	struct found_member *member; /* the result of SEEK_MEMBER */
	struct elf_image *found;
	bool done; /* nothing better can be found */
	VECTOR(struct rejected_file) rejected_chosen;
	struct rejected_file rejected_on_host; /* the first */
};

void search_try(struct file_search *search, const char *path, enum lead lead);

/* Gives what was found, or NULL. */
struct elf_image *search_finish(struct file_search *search);

/* Drops the held warnings about files that have this module's build id. */
void rejections_excuse(struct rejections *rejections, const struct module_identity *module);

/* Gives the warnings that are still held, and frees everything. */
void rejections_end(struct rejections *rejections);

/* The name and identity of an image's dwz file, from either form of link. NULL if it has none. */
const char *shared_debug_link(struct elf_image *image, struct build_id *id);

#endif
