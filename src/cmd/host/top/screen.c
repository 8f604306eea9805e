#include "cmd/host/top/screen.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define ENTER "\033[?1049h\033[?25l" /* the alternate screen, without a cursor */
#define LEAVE "\033[?25h\033[?1049l"
#define CLEAR "\033[H\033[J"

static int duplicate(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* Standard input may be the recording. */
static int open_keyboard(void)
{
	if (isatty(STDIN_FILENO))
		return duplicate(STDIN_FILENO);
	if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDWR)
		return duplicate(STDOUT_FILENO);
	return open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

static void hold_messages(struct screen *screen)
{
	const char *folder = getenv("TMPDIR");
	char name[PATH_SIZE];

	text_format(name, sizeof(name), "%s/perflet-XXXXXX", folder && folder[0] ? folder : "/tmp");

	int fd = isatty(STDERR_FILENO) ? mkostemp(name, O_APPEND) : -1;

	if (fd < 0)
		return;
	unlink(name);
	screen->messages = duplicate(STDERR_FILENO);
	if (screen->messages >= 0)
		dup2(fd, STDERR_FILENO);
	close(fd);
}

static void release_messages(struct screen *screen)
{
	char buffer[4096];
	uint64_t offset = 0;
	ssize_t size;

	while ((size = file_read_at(STDERR_FILENO, buffer, sizeof(buffer), offset)) > 0 &&
	       file_write_all(screen->messages, buffer, (size_t)size))
		offset += (uint64_t)size;
	dup2(screen->messages, STDERR_FILENO);
	close(screen->messages);
}

void screen_open(struct screen *screen, bool wanted)
{
	const char *terminal = getenv("TERM");

	*screen = (struct screen){ .keyboard = -1, .messages = -1 };
	screen->usable =
		wanted && isatty(STDOUT_FILENO) && !(terminal && text_equal(terminal, "dumb"));
	if (!screen->usable)
		return;
	screen->keyboard = open_keyboard();
	hold_messages(screen);
}

void screen_close(struct screen *screen)
{
	screen_leave(screen);
	if (screen->keyboard >= 0)
		close(screen->keyboard);
	if (screen->messages >= 0)
		release_messages(screen);
}

void screen_enter(struct screen *screen, struct printer *out)
{
	if (!screen->usable)
		return;
	screen->entered = true;
	print_text(out, ENTER);
	if (tcgetattr(screen->keyboard, &screen->keyboard_before) < 0)
		return;

	struct termios keys = screen->keyboard_before;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	/* Suspending or quitting by key would leave the terminal in this mode. */
	keys.c_cc[VSUSP] = keys.c_cc[VQUIT] = _POSIX_VDISABLE;
	tcsetattr(screen->keyboard, TCSANOW, &keys);
}

void screen_leave(struct screen *screen)
{
	if (!screen->entered)
		return;
	screen->entered = false;
	tcsetattr(screen->keyboard, TCSANOW, &screen->keyboard_before);
	file_write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
}

void screen_clear(struct printer *out)
{
	print_text(out, CLEAR);
}
