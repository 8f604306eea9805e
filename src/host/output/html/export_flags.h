#ifndef HOST_OUTPUT_HTML_EXPORT_FLAGS_H
#define HOST_OUTPUT_HTML_EXPORT_FLAGS_H

#include "host/output/html/columns.h"
#include "host/resolve/model/resolver_options.h"

/*
 * Writes the table `flags`: those of the export that `report` needs too, to give the page's
 * figures. Flags that name this host's folders are left out.
 */
void export_flags_write(const struct resolver_options *options, struct page_data *data);

#endif
