/* Buffered output to a descriptor. The first write error is kept for printer_finish(). */
#ifndef BASE_PRINTER_H
#define BASE_PRINTER_H

#include <string.h>

#include "base/error.h"

struct printer {
	int fd;
	int error_number;
	void (*take)(struct printer *out); /* if set, it gets the buffer in place of `fd` */
	uint64_t flushed;		   /* bytes that have left the buffer */
	size_t used;
	char buffer[32768];
};

void printer_start(struct printer *out, int fd);
void printer_flush(struct printer *out);

/* Flushes, and reports the first failed write. The descriptor stays open. */
int printer_finish(struct printer *out, struct error *err);

void print_bytes(struct printer *out, const void *data, size_t size);

inline void print_char(struct printer *out, char letter)
{
	if (out->used == sizeof(out->buffer))
		printer_flush(out);
	out->buffer[out->used++] = letter;
}

inline void print_text(struct printer *out, const char *text)
{
	print_bytes(out, text, strlen(text));
}

/* One call prints at most a buffer's worth. */
void print_format(struct printer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Much faster than print_format(). Numbers are padded to `width` on the left with `fill`. */
void print_decimal(struct printer *out, uint64_t value, unsigned width, char fill);
void print_hex(struct printer *out, uint64_t value, unsigned width, char fill);
void print_spaces(struct printer *out, size_t count);

/*
 * Prints untrusted text for a terminal or a line-based format: control characters, direction
 * overrides and bytes that are not UTF-8 become \xNN. Returns the characters printed.
 */
size_t print_untrusted(struct printer *out, const char *text);
size_t print_untrusted_bytes(struct printer *out, const char *text, size_t size);

/* Whether a code point could steer a terminal or break a line. */
bool code_point_is_control(uint32_t code_point);

#endif
