#include "cmd/host/top/screen.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/heap.h"
#include "base/text.h"

/* The alternate screen has no cursor, and cuts off a line that wide characters make too long. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
/* A terminal without such a screen is left with the cursor on an empty last line. */
#define LEAVE "\033[999H\033[K\033[?7h\033[?25h\033[?1049l"
/* A terminal that knows these shows what is between them at once, and so does not flicker. */
#define BEGIN_UPDATE "\033[?2026h"
#define END_UPDATE "\033[?2026l"
#define CLEAR "\033[H\033[J"

/* These end the process. The caller of screen_enter() catches those that ask it to quit. */
static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE, SIGSEGV,
				     SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGSYS };

/* For the signal handlers, which can be given nothing else. */
static struct screen *volatile screen_in_use;
static struct sigaction actions_before[COUNT_OF(fatal_signals)];
static volatile sig_atomic_t suspension_asked;
static volatile sig_atomic_t continued;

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
	screen->messages = -1;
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

/* A terminal that does not control this process has no background. */
static bool is_in_foreground(void)
{
	pid_t group = tcgetpgrp(STDOUT_FILENO);

	return group <= 0 || group == getpgrp();
}

static void take_terminal(struct screen *screen)
{
	if (!screen->knows_keyboard)
		screen->knows_keyboard = tcgetattr(screen->keyboard, &screen->keyboard_before) == 0;

	struct termios keys = screen->keyboard_before;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_oflag |= OPOST | ONLCR;
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	screen->entered = true;
	if (screen->knows_keyboard)
		tcsetattr(screen->keyboard, TCSANOW, &keys);
	file_write_all(STDOUT_FILENO, ENTER, strlen(ENTER));
}

static void give_terminal_back(struct screen *screen)
{
	if (!screen->entered)
		return;
	screen->entered = false;
	/* If the shell has the terminal already, it has set its own modes. */
	if (screen->knows_keyboard && is_in_foreground())
		tcsetattr(screen->keyboard, TCSANOW, &screen->keyboard_before);
	file_write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
}

/* Only calls that are safe in a signal handler. */
static void abandon_screen(void)
{
	struct screen *screen = screen_in_use;

	if (!screen)
		return;
	give_terminal_back(screen);
	if (screen->messages >= 0)
		release_messages(screen);
}

void heap_before_exit(void)
{
	abandon_screen();
}

static void restore_fatal_actions(void)
{
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
		sigaction(fatal_signals[i], &actions_before[i], NULL);
}

static void on_fatal_signal(int number)
{
	abandon_screen();
	restore_fatal_actions();
	raise(number);
}

/* SIGWINCH only has to end a wait: the size is looked at after each. */
static void on_job_signal(int number)
{
	if (number == SIGTSTP)
		suspension_asked = 1;
	if (number == SIGCONT)
		continued = 1;
}

/* Leaves alone a signal that whoever started the process has it ignore. */
static void handle(int number, void (*handler)(int), struct sigaction *before)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	if (sigaction(number, NULL, before) == 0 && before->sa_handler != SIG_IGN)
		sigaction(number, &action, NULL);
}

static void handle_job_signals(void (*handler)(int))
{
	struct sigaction unused;

	handle(SIGTSTP, handler, &unused);
	handle(SIGCONT, handler, &unused);
	handle(SIGWINCH, handler, &unused);
}

void screen_enter(struct screen *screen)
{
	screen->wanted = true;
	screen_in_use = screen;
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
		handle(fatal_signals[i], on_fatal_signal, &actions_before[i]);
	handle_job_signals(on_job_signal);
	screen_serve(screen);
}

void screen_leave(struct screen *screen)
{
	if (!screen->wanted)
		return;
	screen->wanted = false;
	give_terminal_back(screen);
	restore_fatal_actions();
	handle_job_signals(SIG_DFL);
	screen_in_use = NULL;
	if (suspension_asked)
		raise(SIGTSTP);
}

bool screen_serve(struct screen *screen)
{
	if (suspension_asked) {
		suspension_asked = 0;
		give_terminal_back(screen);
		handle_job_signals(SIG_DFL);
		raise(SIGTSTP);
		handle_job_signals(on_job_signal);
	}

	/* After a SIGSTOP, which cannot be caught, the terminal is as the shell has left it. */
	bool is_lost = continued || !screen->entered;

	continued = 0;
	if (!screen->wanted || !is_lost)
		return false;
	if (!is_in_foreground()) {
		give_terminal_back(screen);
		return false;
	}
	take_terminal(screen);
	return true;
}

void screen_begin_update(struct printer *out, bool clears)
{
	print_text(out, clears ? BEGIN_UPDATE CLEAR : BEGIN_UPDATE);
}

void screen_end_update(struct printer *out)
{
	print_text(out, END_UPDATE);
	printer_flush(out);
}

void screen_add_line(struct printer *out, const char *text, bool is_first)
{
	print_text(out, is_first ? "" : "\n");
	print_text(out, text);
}

void screen_replace_line(struct printer *out, size_t line, const char *text)
{
	print_format(out, "\033[%zu;1H\033[K", line + 1);
	print_text(out, text);
}
