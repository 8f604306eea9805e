#include "host/output/page/page.h"

#include "generated/host/output/page/page.css.h"
#include "host/output/common/safe_text.h"

void page_print_text(struct printer *out, const char *text)
{
	print_xml(out, text, SIZE_MAX);
}

void page_start(struct printer *out, const struct page *page)
{
	print_text(out,
		   "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		   "base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'");
	if (page->script)
		print_format(out, "; script-src 'sha256-%s'", page->script_sha256);
	print_text(out, "\">\n<meta name=\"viewport\" content=\"width=device-width\">\n<title>");
	page_print_text(out, page->title);
	print_text(out, "</title>\n<style>\n" PAGE_CSS);
	print_text(out, page->style);
	print_text(out, "</style>\n</head>\n<body>\n");
}

void page_end(struct printer *out, const struct page *page)
{
	if (page->script) {
		print_text(out, "<script>");
		print_text(out, page->script);
		print_text(out, "</script>\n");
	}
	print_text(out, "</body>\n</html>\n");
}
