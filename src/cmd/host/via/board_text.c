#include "cmd/host/via/board_text.h"

#include <errno.h>
#include <unistd.h>

#include "base/printer.h"
#include "device/kernel/signals.h"

#define READER_PATIENCE_SECONDS 2

bool board_text_show(int fd, struct bytes text)
{
	bool as_it_is = fd == STDOUT_FILENO && !isatty(fd);
	const char *letters = (const char *)text.data;
	struct printer out;
	size_t start = 0;

	/* While a stalled reader holds this up, no signal is passed on, so one ends perflet. */
	signals_end_waiting(READER_PATIENCE_SECONDS);
	printer_start(&out, fd);
	for (size_t i = 0; i < text.size; i++) {
		if (as_it_is || letters[i] == '\n' || letters[i] == '\r' || letters[i] == '\t') {
			print_untrusted_bytes(&out, letters + start, i - start);
			print_char(&out, letters[i]);
			start = i + 1;
		}
	}
	print_untrusted_bytes(&out, letters + start, text.size - start);
	printer_flush(&out);
	signals_end_waiting(-1);
	errno = out.error_number;
	return !errno;
}

size_t board_text_unfinished(struct bytes text)
{
	for (size_t count = 1; count <= min_size(text.size, 3); count++) {
		uint8_t byte = text.data[text.size - count];

		/* A first byte starts with as many ones as its sequence has bytes. */
		if ((byte & 0xc0) != 0x80)
			return byte >= (uint8_t)(0xff00 >> (count + 1)) ? count : 0;
	}
	return 0;
}
