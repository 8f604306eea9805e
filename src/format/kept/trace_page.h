/* A page of the kernel's trace buffer, as events/header_page and header_event describe it. */
#ifndef FORMAT_KEPT_TRACE_PAGE_H
#define FORMAT_KEPT_TRACE_PAGE_H

#include "base/cursor.h"

struct trace_page {
	struct cursor unread;
	uint64_t time;	  /* of the event last given */
	bool follows_gap; /* events before it were overwritten */
};

/* `data_offset` is where events start: after the time, and a length of the kernel's word size. */
struct trace_page trace_page_over(struct bytes page, size_t data_offset);

/* The next event's data. It is empty at the end of the page. */
struct bytes trace_page_next(struct trace_page *page);

#endif
