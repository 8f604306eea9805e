#include "base/printer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

extern inline void print_char(struct printer *out, char letter);
extern inline void print_text(struct printer *out, const char *text);

void printer_start(struct printer *out, int fd)
{
	out->fd = fd;
	out->error_number = 0;
	out->take = NULL;
	out->flushed = 0;
	out->used = 0;
}

void printer_flush(struct printer *out)
{
	if (out->take)
		out->take(out);
	else if (!out->error_number && !file_write_all(out->fd, out->buffer, out->used))
		out->error_number = errno;
	out->flushed += out->used;
	out->used = 0;
}

int printer_finish(struct printer *out, struct error *err)
{
	printer_flush(out);
	if (!out->error_number)
		return 0;
	return fail_errno(err, out->error_number,
			  "cannot write the output\nmake room for it, or send it elsewhere");
}

void print_bytes(struct printer *out, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		if (out->used == sizeof(out->buffer))
			printer_flush(out);

		size_t count = min_size(size - done, sizeof(out->buffer) - out->used);

		memcpy(out->buffer + out->used, (const char *)data + done, count);
		out->used += count;
		done += count;
	}
}

void print_format(struct printer *out, const char *format, ...)
{
	for (;;) {
		size_t room = sizeof(out->buffer) - out->used;
		va_list arguments;

		va_start(arguments, format);
		int length = vsnprintf(out->buffer + out->used, room, format, arguments);

		va_end(arguments);
		if (length < 0)
			return;
		if ((size_t)length < room || out->used == 0) {
			out->used += min_size((size_t)length, room - 1);
			return;
		}
		printer_flush(out);
	}
}

static inline void print_digits(struct printer *out, uint64_t value, unsigned base, unsigned width,
				char fill)
{
	char digits[20];
	size_t count = 0;

	do {
		digits[count++] = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	for (; width > count; width--)
		print_char(out, fill);
	while (count)
		print_char(out, digits[--count]);
}

void print_decimal(struct printer *out, uint64_t value, unsigned width, char fill)
{
	print_digits(out, value, 10, width, fill);
}

void print_hex(struct printer *out, uint64_t value, unsigned width, char fill)
{
	print_digits(out, value, 16, width, fill);
}

void print_spaces(struct printer *out, size_t count)
{
	while (count--)
		print_char(out, ' ');
}

bool code_point_is_control(uint32_t code_point)
{
	return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
	       (code_point >= 0x2028 && code_point <= 0x202e) ||
	       (code_point >= 0x2066 && code_point <= 0x2069);
}

size_t print_untrusted_bytes(struct printer *out, const char *text, size_t size)
{
	size_t printed = 0;

	for (size_t at = 0; at < size;) {
		uint32_t code_point = (uint8_t)text[at];

		if (code_point >= ' ' && code_point <= '~') {
			print_char(out, text[at++]);
			printed++;
			continue;
		}

		size_t length = text_decode_utf8(text + at, size - at, &code_point);

		if (length && !code_point_is_control(code_point)) {
			print_bytes(out, text + at, length);
			at += length;
			printed++;
		} else {
			print_text(out, "\\x");
			print_hex(out, (uint8_t)text[at++], 2, '0');
			printed += 4;
		}
	}
	return printed;
}

size_t print_untrusted(struct printer *out, const char *text)
{
	return print_untrusted_bytes(out, text, strlen(text));
}
