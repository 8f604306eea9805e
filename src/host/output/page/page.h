/*
 * The frame of an HTML page that is one file. Its security policy lets it load nothing, and run no
 * script but its own. page.css gives it colours for light and dark, and the look of text and
 * tables.
 */
#ifndef HOST_OUTPUT_PAGE_PAGE_H
#define HOST_OUTPUT_PAGE_PAGE_H

#include "base/printer.h"

/* The style and the script are macros of generated headers: see scripts/mk/embed.sh. */
struct page {
	const char *title;	   /* untrusted */
	const char *style;	   /* follows page.css */
	const char *script;	   /* or NULL; it runs once the body has been read */
	const char *script_sha256; /* with a script */
};

/* The caller prints the content of the body between these two. */
void page_start(struct printer *out, const struct page *page);
void page_end(struct printer *out, const struct page *page);

/* Prints untrusted text inside an element, or inside an attribute's double quotes. */
void page_print_text(struct printer *out, const char *text);

#endif
