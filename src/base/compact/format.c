/*
 * vsnprintf() for device builds, in a fifth of the bytes that musl's takes with its exact long
 * doubles. It knows the flags - + 0, width, precision, l, ll, z, and c d u x s, and with `stat`
 * also f.
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/compact/digits.h"

#define DIGITS_SIZE 48

struct output {
	char *text;
	size_t size;
	size_t length; /* counts what did not fit, too */
};

struct conversion {
	bool left;
	char sign; /* or 0 */
	char fill;
	int width;
	int precision; /* negative without one */
};

static void put(struct output *out, char letter)
{
	if (++out->length < out->size)
		out->text[out->length - 1] = letter;
}

static void put_field(struct output *out, const struct conversion *spec, const char *text,
		      size_t length)
{
	int gap = spec->width - (int)length - (spec->sign != 0);

	for (; !spec->left && spec->fill == ' ' && gap > 0; gap--)
		put(out, ' ');
	if (spec->sign)
		put(out, spec->sign);
	for (; !spec->left && gap > 0; gap--)
		put(out, '0');
	while (length--)
		put(out, *text++);
	for (; gap > 0; gap--)
		put(out, ' ');
}

char *digits_before(char *end, uint64_t value, unsigned base, int least)
{
	for (; value || least > 0; least--, value /= base)
		*--end = "0123456789abcdef"[value % base];
	return end;
}

static int take_number(const char **format, va_list *arguments)
{
	int number = 0;

	if (**format == '*') {
		++*format;
		return va_arg(*arguments, int);
	}
	while (**format >= '0' && **format <= '9')
		number = number * 10 + *(*format)++ - '0';
	return number;
}

static uint64_t take_integer(va_list *arguments, int longs, bool is_signed)
{
	if (longs > 1 || (longs && sizeof(long) == sizeof(uint64_t)))
		return va_arg(*arguments, uint64_t);

	unsigned value = va_arg(*arguments, unsigned);

	return is_signed ? (uint64_t)(int)value : value;
}

static void put_value(struct output *out, struct conversion *spec, char kind, int longs,
		      va_list *arguments)
{
	char digits[DIGITS_SIZE];
	char *end = digits + sizeof(digits);
	char *start = end;

	if (kind == 's') {
		const char *text = va_arg(*arguments, const char *);

		text = text ? text : "(null)";
		put_field(out, spec, text, strnlen(text, (unsigned)spec->precision));
		return;
	}
	if (kind == 'f' && fraction_before) {
		double value = va_arg(*arguments, double);

		if (__builtin_signbit(value))
			spec->sign = '-';
		start = fraction_before(end, __builtin_fabs(value),
					spec->precision < 0 ? 6 : spec->precision);
	} else if (kind == 'c') {
		*--start = (char)va_arg(*arguments, int);
	} else if (kind == '%') {
		*--start = kind;
	} else {
		uint64_t value = take_integer(arguments, longs, kind == 'd');

		if (kind == 'd' && (int64_t)value < 0) {
			spec->sign = '-';
			value = -value;
		}
		start = digits_before(end, value, kind == 'x' ? 16 : 10, 1);
	}
	put_field(out, spec, start, (size_t)(end - start));
}

/* `format` follows a '%'. Returns what follows the conversion. */
static const char *convert(struct output *out, const char *format, va_list *arguments)
{
	struct conversion spec = { .fill = ' ', .precision = -1 };
	int longs = 0;

	for (;; format++) {
		if (*format == '-')
			spec.left = true;
		else if (*format == '+')
			spec.sign = '+';
		else if (*format == '0')
			spec.fill = '0';
		else
			break;
	}
	spec.width = take_number(&format, arguments);
	if (*format == '.') {
		format++;
		spec.precision = take_number(&format, arguments);
	}
	for (; *format == 'l' || *format == 'z'; format++)
		longs++;
	put_value(out, &spec, *format, longs, arguments);
	return format + 1;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int vsnprintf(char *restrict text, size_t size, const char *restrict format, va_list arguments)
{
	struct output out = { text, size, 0 };
	va_list rest;

	va_copy(rest, arguments);
	while (*format) {
		if (*format == '%')
			format = convert(&out, format + 1, &rest);
		else
			put(&out, *format++);
	}
	va_end(rest);
	if (size)
		text[out.length < size ? out.length : size - 1] = '\0';
	return (int)out.length;
}
