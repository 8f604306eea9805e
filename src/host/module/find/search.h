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
	LEAD_CHOSEN, /* always a warning, since the user gave the place */
};

/* Shared by all searches, so that no file is warned of twice. */
struct rejections {
	const struct notifier *notifier;
	struct string_pool paths;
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
	char *rejected_path;
	struct error rejection; /* the warning for a LEAD_HOST file, held until the search ends */
};

void search_try(struct file_search *search, const char *path, enum lead lead);

/* Gives what was found, or NULL. */
struct elf_image *search_finish(struct file_search *search);

/* The name and identity of an image's dwz file, from either form of link. NULL if it has none. */
const char *shared_debug_link(struct elf_image *image, struct build_id *id);

#endif
