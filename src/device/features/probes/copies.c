#include "device/features/probes/copies.h"

#include "base/text.h"
#include "device/kernel/names.h"

/* An entry for each kind but the last. Those of gcc come first, then those of LLVM. */
#define SUFFIXES "lto_priv|llvm|__uniq constprop|clone|argprom isra|specialized|argelim part"

enum copy_kind copy_kind_of(const char *suffixes)
{
	enum copy_kind kind = COPY_SAME;

	for (const char *first = suffixes; *suffixes == '.';) {
		size_t length = strcspn(++suffixes, ".+\t");
		char word[NAME_SPELLING_SIZE];

		text_copy_part(word, sizeof(word), suffixes, length);

		unsigned found = (unsigned)names_find(SUFFIXES, word);

		/* Most numbers count a kind of copy. One alone may stand for any change. */
		if (length && strspn(suffixes, "0123456789") == length)
			found = suffixes == first + 1 ? COPY_NEW_RESULT : COPY_SAME;
		if (found > kind)
			kind = found < COPY_NONE ? found : COPY_NONE;
		suffixes += length;
	}
	return kind;
}

enum copy_kind copy_kind_of_label(const char *label)
{
	enum copy_kind kind = copy_kind_of(label + strcspn(label, "."));

	return kind < COPY_PART ? kind : COPY_SAME;
}

bool copy_write_fetch(enum copy_kind kind, const char *fetch, char *out, size_t size)
{
	const char *root = fetch + strcspn(fetch, "%$@");
	const char *name = identifier_length(fetch) ? fetch : root + (*root != '\0');
	bool moved = text_after(root, "$retval") ? kind == COPY_NEW_RESULT
						 : kind != COPY_SAME && strpbrk(root, "%$");

	if (name == fetch && !moved)
		text_copy(out, size, fetch);
	else
		text_format(out, size, "%.*s=%s", (int)identifier_length(name), name,
			    moved ? "?" : fetch);
	return moved;
}

void copy_say_unprobed(const struct notifier *notifier, const char *name, enum copy_kind kind)
{
	notify(notifier,
	       kind == COPY_PART ? "%s is not probed: it is the rest of a call, whose start may be "
				   "inlined and then is no hit\nprobe it by that name"
				 : "the copy %s is not probed\nprobe it by that name, or the "
				   "function anew and with no offset",
	       name);
}
