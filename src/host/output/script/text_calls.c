#include "host/output/script/text_calls.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/output/common/details.h"

/* Escaped as the paths among the arguments are. */
static void print_path(struct printer *out, const char *path)
{
	print_char(out, '"');
	while (*path) {
		size_t plain = strcspn(path, "\"\\");

		print_untrusted_bytes(out, path, plain);
		path += plain;
		if (*path) {
			print_char(out, '\\');
			print_char(out, *path++);
		}
	}
	print_char(out, '"');
}

void text_print_call(struct printer *out, const struct resolved *resolved)
{
	print_char(out, '(');
	if (resolved->arguments_text)
		print_text(out, resolved->arguments_text);
	else
		print_text(out, "...");
	print_text(out, resolved->result < 0 ? ") = -" : ") = ");
	if (resolved->unfinished)
		print_char(out, '?');
	else if (resolved->result > 0 && call_returns_address(resolved->text))
		print_format(out, "0x%" PRIx64, resolved->result);
	else if (resolved->result >= 0 && text_equal(resolved->text, "umask"))
		print_format(out, "%#03" PRIo64, resolved->result);
	else
		print_decimal(out,
			      resolved->result < 0 ? -(uint64_t)resolved->result
						   : (uint64_t)resolved->result,
			      0, ' ');
	if (resolved->error_name) {
		print_char(out, ' ');
		print_untrusted(out, resolved->error_name);
	}
	/* A descriptor's file is among the arguments already. */
	if (resolved->path && resolved->takes_path) {
		print_char(out, ' ');
		print_path(out, resolved->path);
	}
}
