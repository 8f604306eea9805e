#include "host/resolve/mappings/this_machine.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "host/module/find/finder.h"

bool this_boot_recorded(const struct catalog *catalog)
{
	const char *recorded = catalog_property(catalog, PROPERTY_BOOT_ID);
	char id[64];

	return recorded &&
	       file_read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", id, sizeof(id)) &&
	       text_equal(id, recorded);
}

bool this_machine_recorded(const struct catalog *catalog)
{
	const char *host = catalog_property(catalog, PROPERTY_HOST);
	struct utsname names;

	return !host || (uname(&names) == 0 && text_equal(names.nodename, host)) ||
	       this_boot_recorded(catalog);
}

bool this_release_recorded(const struct catalog *catalog)
{
	const char *release = catalog_property(catalog, PROPERTY_KERNEL);
	struct utsname names;

	return release && this_machine_recorded(catalog) && uname(&names) == 0 &&
	       text_equal(names.release, release);
}

static bool notes_have(const char *path, const struct build_id *id)
{
	int fd = file_open_regular(AT_FDCWD, path);
	struct build_id running;
	uint8_t notes[4096];

	if (fd < 0)
		return false;

	ssize_t size = file_read_at(fd, notes, sizeof(notes), 0);

	close(fd);
	return size > 0 && elf_notes_build_id(cursor_over(notes, (size_t)size), 4, &running) &&
	       build_id_matches(id, &running);
}

bool this_kernel_has(const struct build_id *id)
{
	return notes_have("/sys/kernel/notes", id);
}

bool this_kernel_module_has(const char *name, const struct build_id *id)
{
	char path[160];

	text_format(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", name);
	return notes_have(path, id);
}
