#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

struct unit {
	const char *spellings; /* lower case, each between commas; ",," is no unit at all */
	char shown[4];	       /* or empty */
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ ",,b,byte,bytes,", "B", 1 },	      { ",k,kb,ki,kib,", "KiB", KIB },
	{ ",m,mb,mi,mib,", "MiB", MIB },      { ",g,gb,gi,gib,", "GiB", GIB },
	{ ",t,tb,ti,tib,", "TiB", KIB *GIB }, { 0 },
};

static const struct unit time_units[] = {
	{ ",ns,", "ns", 1 },
	{ ",us,\xc2\xb5s,\xce\xbcs,", "us", MICROSECOND },
	{ ",ms,msec,", "ms", MILLISECOND },
	{ ",,s,sec,secs,second,seconds,", "s", SECOND },
	{ ",m,min,mins,minute,minutes,", "", 60 * SECOND },
	{ ",h,hr,hour,hours,", "", 3600 * SECOND },
	{ ",d,day,days,", "", 86400 * SECOND },
	{ 0 },
};

int parse_number(const char *text, uint64_t *value, struct error *err)
{
	const char *digits = text + strspn(text, " \t");
	char *end;

	errno = 0;
	*value = strtoull(digits, &end, digits[0] == '0' && tolower(digits[1]) == 'x' ? 16 : 10);
	if (!isdigit((unsigned char)digits[0]) || end[strspn(end, " \t\r\n")])
		return fail_usage(err, "'%s' is not a whole number", text);
	return errno ? fail_usage(err, "%s is too large", text) : 0;
}

static uint64_t find_scale(const struct unit *units, const char *text)
{
	char word[16];
	char key[20];

	if (!text_copy(word, sizeof(word), text) || strchr(word, ','))
		return 0;
	for (char *letter = word; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	text_format(key, sizeof(key), ",%s,", text_trim(word));
	while (units->spellings && !strstr(units->spellings, key))
		units++;
	return units->scale;
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *value)
{
	static const char digits[] = "0123456789";
	const char *whole = text + strspn(text, " \t");
	size_t whole_length = strspn(whole, digits);
	const char *fraction = whole + whole_length + (whole[whole_length] == '.');
	size_t fraction_length = strspn(fraction, digits);
	uint64_t scale = find_scale(units, fraction + fraction_length);
	uint64_t part = 0;

	if (!scale || whole_length + fraction_length == 0)
		return false;
	while (fraction_length--)
		part = (part + (uint64_t)(fraction[fraction_length] - '0') * scale) / 10;
	errno = 0;
	*value = strtoull(whole, NULL, 10);
	return errno != ERANGE && !__builtin_mul_overflow(*value, scale, value) &&
	       !__builtin_add_overflow(*value, part, value);
}

int parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	if (parse_scaled(text, size_units, bytes))
		return 0;
	return fail_usage(err, "'%s' is not a size\nwrite it like 4096, 512K, 4M or 1.5GiB", text);
}

int parse_duration(const char *text, uint64_t *nanoseconds, struct error *err)
{
	if (parse_scaled(text, time_units, nanoseconds))
		return 0;
	return fail_usage(err, "'%s' is not a duration\nwrite it like 10, 1.5s, 500ms or 2min",
			  text);
}

int parse_percent(const char *text, uint32_t *millionths, struct error *err)
{
	static const struct unit percent[] = { { ",,%,", "", MILLION / 100 }, { 0 } };
	uint64_t value;

	if (!parse_scaled(text, percent, &value) || !value || value > MILLION)
		return fail_usage(
			err,
			"'%s' is not a percentage from 0.0001 to 100\nwrite it like 0.5 or 5%%",
			text);
	*millionths = (uint32_t)value;
	return 0;
}

static struct unit_text format_scaled(uint64_t value, const struct unit *unit)
{
	struct unit_text out;

	while (unit[1].shown[0] && value >= unit[1].scale)
		unit++;
	if (unit->scale == 1) {
		text_format(out.text, sizeof(out.text), "%" PRIu64 " %s", value, unit->shown);
		return out;
	}

	uint64_t tenths = value / unit->scale * 10 +
			  (value % unit->scale * 10 + unit->scale / 2) / unit->scale;

	text_format(out.text, sizeof(out.text), "%" PRIu64 ".%u %s", tenths / 10,
		    (unsigned)(tenths % 10), unit->shown);
	return out;
}

struct unit_text format_size(uint64_t bytes)
{
	return format_scaled(bytes, size_units);
}

struct unit_text format_duration(uint64_t nanoseconds)
{
	return format_scaled(nanoseconds, time_units);
}
