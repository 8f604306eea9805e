/* GROUP:NAME=FUNCTION[+OFFSET|:LINE][%return] [FETCH|C-EXPRESSION]... */
#ifndef DEVICE_FEATURES_PROBES_USER_ENTRY_H
#define DEVICE_FEATURES_PROBES_USER_ENTRY_H

#include "device/features/probes/site.h"

/* Its texts are pieces of the definition. */
struct user_entry {
	char *name;
	char *place;
	char *values;	   /* the rest */
	bool needs_source; /* it has a line or a C expression */
};

int user_entry_parse(char *definition, struct user_entry *entry, struct error *err);

/* Whether the word that starts `text` is a FETCH, with or without its name. */
bool is_fetch(const char *text);

/* Checks the site and its fetches, names those that lack a name, and turns symbols into addresses.
 */
int user_entry_settle(struct probe_site *site, struct binary *binary, struct error *err);

#endif
