#include "cmd/host/via/device_build.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cmd/host/via/md5.h"

#define NAME_SIZE 32
#define BYTES_IN_A_LINE 4096
#define MOST_COPIES 6 /* one for each folder that board.sh tries */

/* The board will run it, often as root, so a file that another user has put nearby will not do. */
static int open_beside_self(const char *name)
{
	/* An installation, build/perflet, and build/A/perflet. */
	static const char *const places[] = { "../lib/perflet", ".", ".." };
	char self[PATH_SIZE] = "", path[PATH_SIZE];
	struct stat own, status;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0 || stat("/proc/self/exe", &own))
		return -1;
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		text_format(path, sizeof(path), "%.*s%s/%s-device/perflet",
			    (int)(text_base_name(self) - self), self, places[i], name);

		int fd = file_open_regular(AT_FDCWD, path);

		if (fd < 0)
			continue;
		if (!fstat(fd, &status) &&
		    (!status.st_uid || status.st_uid == own.st_uid || status.st_uid == geteuid()))
			return fd;
		close(fd);
	}
	return -1;
}

/* Gives the file's bytes, for the caller to free, or none. */
static struct bytes load(const char *name, struct error *err)
{
	const char *chosen = getenv("PERFLET_DEVICE_BUILDS");
	char path[PATH_SIZE];
	struct stat status;
	int fd;

	if (chosen && chosen[0]) {
		text_format(path, sizeof(path), "%s/%s-device/perflet", chosen, name);
		fd = file_open_regular(AT_FDCWD, path);
	} else {
		text_copy(path, sizeof(path), "one");
		fd = open_beside_self(name);
	}

	size_t size = fd >= 0 && !fstat(fd, &status) ? (size_t)status.st_size : 0;
	uint8_t *data = heap_zeroed(size + 1, 1);
	bool whole = size && file_read_at(fd, data, size, 0) == (ssize_t)size;

	if (fd >= 0)
		close(fd);
	if (whole)
		return (struct bytes){ data, size };
	free(data);
	fail(err,
	     "the board needs the device build for %s, and this host lacks %s\n"
	     "in perflet's source, run: make ARCH=%s HOST_MODE=0\n"
	     "then 'make install', or set PERFLET_DEVICE_BUILDS to the folder 'build'",
	     name, path, name);
	return (struct bytes){ 0 };
}

/* The name becomes part of a path and of a command that the user is told to run. */
static int ask_architecture(struct connection *connection, char name[NAME_SIZE], struct error *err)
{
	shell_text_add(connection_request(connection), "architecture");

	const char *reply = connection_ask(connection, NULL, err);

	if (!reply)
		return -1;
	if (reply[0] && !reply[strspn(reply, "abcdefghijklmnopqrstuvwxyz0123456789_")] &&
	    text_copy(name, NAME_SIZE, reply))
		return 0;
	return fail(err,
		    "perflet has no build for the board, whose 'uname -m' gives '%.40s'\n"
		    "docs/porting.md says how to add one",
		    reply + (reply[0] == '?'));
}

static const char *send_copy(struct connection *connection, struct bytes build, struct error *err)
{
	struct shell_text *request = connection_request(connection);

	for (size_t at = 0; at < build.size; at += BYTES_IN_A_LINE) {
		shell_text_add(request, "append ");
		shell_text_escape(request,
				  (struct bytes){ build.data + at,
						  min_size(build.size - at, BYTES_IN_A_LINE) });
		shell_text_add(request, "\n");
	}
	shell_text_add(request, "finish");
	return connection_ask(connection, NULL, err);
}

static int install(struct connection *connection, const char *name, struct bytes build,
		   const struct notifier *notifier, struct error *err)
{
	char digest[MD5_TEXT_SIZE], locate[96];

	md5_text(digest, build);
	text_format(locate, sizeof(locate), "locate %.8s %s %zu", digest, digest, build.size);
	for (unsigned copies = 0; copies < MOST_COPIES; copies++) {
		shell_text_add(connection_request(connection), locate);

		const char *reply = connection_ask(connection, NULL, err);

		if (reply && text_equal(reply, "none"))
			break;
		if (reply && text_after(reply, "copy ")) {
			notify(notifier, "copying the %s build to the board, as%s", name,
			       strchr(reply, ' '));
			reply = send_copy(connection, build, err);
		}
		if (!reply)
			return -1;
		if (text_equal(reply, "found"))
			return 0;
		if (text_equal(reply, "foreign"))
			return fail(err,
				    "the device build for %s does not run on the board\n"
				    "check its processor and kernel against docs/building.md",
				    name);
	}
	return fail(err,
		    "found no folder on the board that has room for %zu bytes and lets them run\n"
		    "name one as TMPDIR, as in --via 'ssh board TMPDIR=/data'",
		    build.size);
}

int device_build_install(struct connection *connection, const struct notifier *notifier,
			 struct error *err)
{
	char name[NAME_SIZE];

	if (ask_architecture(connection, name, err) < 0)
		return -1;

	struct bytes build = load(name, err);
	int status = build.size ? install(connection, name, build, notifier, err) : -1;

	free((void *)build.data);
	return status;
}
