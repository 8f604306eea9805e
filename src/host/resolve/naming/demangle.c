#include "host/resolve/naming/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/builder.h"
#include "base/text.h"
#include "host/resolve/naming/d_names.h"

/* Back references let a short symbol stand for an enormous name. Such a one stays mangled. */
#define LONGEST_NAME 16384

struct demangling {
	struct builder out;
	jmp_buf too_long;
	char text[LONGEST_NAME];
};

static void append(const char *text, size_t size, void *context)
{
	struct demangling *work = context;

	builder_put(&work->out, text, size);
	if (builder_overflowed(&work->out))
		longjmp(work->too_long, 1);
}

/* OCaml 4 writes "camlList__map_92", and OCaml 5 has '.' or '$' before the function. */
static bool is_ocaml(const char *symbol)
{
	const char *name = text_after(symbol, "caml"), *stamp = strrchr(symbol, '_');

	if (!name || !isupper((unsigned char)name[0]))
		return false;
	/* GCC too puts dots in names, as in "camlInit.cold". */
	return strstr(name, "__") || strchr(name, '$') || text_ends_with(name, ".entry") ||
	       (strchr(name, '.') && stamp > strchr(name, '.'));
}

/* "$2b" is a '+'. No name starts with a digit, so before a letter a '$' is a separator. */
static bool is_ocaml_escape(const char *text)
{
	return text[0] == '$' && isdigit((unsigned char)text[1]) && text[1] >= '2' &&
	       isxdigit((unsigned char)text[2]);
}

static bool demangle_ocaml(const char *symbol, struct builder *out)
{
	for (const char *at = symbol + strlen("caml"); *at; at++) {
		char letter = *at;

		/* Where '$' is the separator, an escape has two. */
		at += at[0] == '$' && is_ocaml_escape(at + 1);
		if (is_ocaml_escape(at)) {
			letter = (char)strtoul((char[]){ at[1], at[2], 0 }, NULL, 16);
			at += 2;
		} else if (letter == '$' || text_after(at, "__")) {
			at += letter == '_';
			letter = '.';
		}
		builder_put(out, &letter, 1);
	}
	return !builder_overflowed(out);
}

static bool is_mangled(const char *symbol)
{
	return (symbol[0] == '_' && symbol[1] && strchr("ZRD", symbol[1])) || is_ocaml(symbol);
}

/* Rust's older scheme is valid C++ too, so Rust is tried first. */
static bool demangle_into(struct demangling *work, const char *symbol)
{
	if (setjmp(work->too_long))
		return false;
	work->out = builder_over(work->text, sizeof(work->text) - sizeof("@plt"));
	if (symbol[0] != '_')
		return demangle_ocaml(symbol, &work->out);
	if (symbol[1] == 'D')
		return d_demangle(symbol, &work->out);
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, work))
		return true;
	work->out.size = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, work);
}

/* Go and others have '@' inside names, but a version is the last part and a plain word. */
static size_t length_without_version(const char *symbol)
{
	const char *at = strchr(symbol, '@');

	if (!at || at == symbol || strpbrk(at, "/ ()<>[]"))
		return strlen(symbol);
	return (size_t)(at - symbol);
}

const char *display_name(struct string_pool *pool, const char *symbol, bool demangle)
{
	size_t length = length_without_version(symbol);
	const char *suffix = text_equal(symbol + length, "@plt") ? "@plt" : "";
	bool mangled = demangle && is_mangled(symbol);
	struct demangling work;
	char bare[LONGEST_NAME];

	if (length >= sizeof(bare) || (!mangled && !symbol[length]))
		return string_pool_add(pool, symbol);
	memcpy(bare, symbol, length);
	bare[length] = '\0';
	if (!mangled || !demangle_into(&work, bare) || !work.out.size)
		return string_pool_add(pool, suffix[0] ? symbol : bare);
	memcpy(work.text + work.out.size, suffix, strlen(suffix) + 1);
	return string_pool_add(pool, work.text);
}
