#include "device/features/probes/user_entry.h"

#include "base/text.h"
#include "device/features/probes/install.h"
#include "device/features/probes/placement.h"
#include "device/kernel/fetch/plan.h"

#define SPACES " \t\r\n"

bool is_fetch(const char *text)
{
	size_t name = identifier_length(text);
	char first = text[text[name] == '=' ? name + 1 : 0];

	return first && strchr("%$@+-\\", first);
}

int user_entry_parse(char *definition, struct user_entry *entry, struct error *err)
{
	char *text = text_trim(definition);
	char *next = text;

	for (const char *separator = ":="; *separator; separator++) {
		size_t length = identifier_length(next);

		next += length;
		if (!length || length > 100 || *next != *separator || !next[1] || next[1] == ' ')
			return fail_with_caret(err, text, next, "expected GROUP:NAME=FUNCTION");
		next++;
	}
	if (strlen(text) > SITE_TEXT_SIZE / 2)
		return fail_usage(err, "the definition is too long\nsplit it");
	next[-1] = '\0';
	*entry = (struct user_entry){ text, next, next + strcspn(next, SPACES), false };
	if (*entry->values)
		*entry->values++ = '\0';
	entry->needs_source = strchr(entry->place, ':');
	for (next = entry->values; *(next += strspn(next, SPACES)); next += strcspn(next, SPACES))
		entry->needs_source |= !is_fetch(next);
	return 0;
}

static int settle_fetch(const char *word, enum copy_kind copy, struct fetch_plan **plan,
			const struct binary *binary, char *out, size_t size, struct error *err)
{
	struct fetch_global global;
	struct fetch fetch;
	char text[SITE_TEXT_SIZE];

	copy_write_fetch(copy, word, text, sizeof(text));
	if (fetch_plan_add(plan, text, false, binary, err))
		return -1;

	const struct fetch *bound = &(*plan)->items[(*plan)->count - 1];

	fetch_parse(text, binary->arch, &fetch, &global, err);
	if (fetch.root == ROOT_GLOBAL && bound->file.inode == binary->inode)
		text_format(out, size, "%.*s0x%llx%s ", (int)strcspn(text, "@") + 1, text,
			    (unsigned long long)(bound->number + binary_origin(binary)),
			    global.end);
	else
		text_format(out, size, "%s ", text);
	return 0;
}

int user_entry_settle(struct probe_site *site, struct binary *binary, struct error *err)
{
	char *words = site->fetches, *rest = words;
	char settled[SITE_TEXT_SIZE] = "";
	struct fetch_plan *plan;

	site->fetches = settled;

	int result =
		probe_plan_site(site, binary, &plan, err) || placement_check(site, binary, err);

	for (const char *word; !result && (word = strsep(&rest, SPACES));) {
		size_t used = strlen(settled);

		if (*word)
			result = settle_fetch(word, site->copy, &plan, binary, settled + used,
					      sizeof(settled) - used, err);
	}
	site->fetches = heap_text(text_trim(settled));
	free(words);
	free(plan);
	return result ? -1 : 0;
}
