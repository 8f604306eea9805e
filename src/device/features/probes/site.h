/* A place to probe in a binary, with all that is fetched there. It needs no symbols any more. */
#ifndef DEVICE_FEATURES_PROBES_SITE_H
#define DEVICE_FEATURES_PROBES_SITE_H

#include "base/heap.h"
#include "device/features/probes/copies.h"

#define RETURN_SUFFIX "%return"
#define SITE_TEXT_SIZE 4096
#define MAX_SITES 64 /* functions of one name */

struct probe_site {
	bool is_sdt;
	enum copy_kind copy; /* how its function may differ from the one that was asked for */
	char *name;	     /* PROVIDER:NAME or GROUP:NAME */
	char *label;	  /* FUNCTION+OFFSET or ADDRESS+0, then RETURN_SUFFIX if it is a return */
	char *fetches;	  /* parted by spaces */
	char *path;	  /* of the binary, once it has been looked for; or "" */
	uint64_t address; /* as linked; odd in Thumb code */
	union {
		uint64_t semaphore;	/* or 0 */
		uint64_t function_size; /* of a return, if stripping would lose it; or 0 */
	};
	uint64_t base; /* of the binary that the addresses are from */
};

/* Owns its texts. All zeros is an empty one. */
struct site_list {
	VECTOR(struct probe_site) sites;
};

/* Copies the site. A NULL text becomes an empty one. */
void site_list_add(struct site_list *list, const struct probe_site *site);
void site_list_remove(struct site_list *list, size_t index);
void site_list_free(struct site_list *list);

/* Whether the site at `index` is the first of its name and path. */
bool site_list_starts_event(const struct site_list *list, size_t index);
bool site_same_event(const struct probe_site *a, const struct probe_site *b);

#define FOR_EACH_SITE(site, list)                                                                  \
	for (struct probe_site *site = (list)->sites.items;                                        \
	     (site) && (site) < (list)->sites.items + (list)->sites.count; (site)++)

/* Adds the site, with the label FUNCTION+OFFSET. */
void site_list_add_labelled(struct site_list *list, const struct binary *binary,
			    struct probe_site site, const char *function, uint64_t offset,
			    bool at_return);

/* Adds a site like `model` at `address`, labelled with the function that holds it. */
void site_list_add_at(struct site_list *list, const struct binary *binary,
		      const struct probe_site *model, uint64_t address, bool at_return);

/* Cuts RETURN_SUFFIX off a text, and says whether it was there. */
bool site_take_return(char *place);

bool site_is_return(const struct probe_site *site);

/* Adds the sites of the binary's SDT notes. */
void site_list_add_notes(struct site_list *list, const struct binary *binary);

#endif
