/* main() and the command table. */
#include "cmd/boot/boot.h"
#include "cmd/dispatch.h"

extern const struct command record_command, info_command;
extern const struct command stat_command OPTIONAL, list_command OPTIONAL, keep_command OPTIONAL,
	boot_command OPTIONAL, probe_command OPTIONAL, doctor_command OPTIONAL;
extern const struct command script_command OPTIONAL, report_command OPTIONAL, top_command OPTIONAL,
	annotate_command OPTIONAL, diff_command OPTIONAL, export_command OPTIONAL;

/* A command that a build does not link leaves only its name here. */
const struct command_entry command_table[] = {
	{ "record", &record_command, "record" },
	{ "stat", &stat_command, "stat" },
	{ "list", &list_command, "list" },
	{ "info", &info_command, "record" },
	{ "keep", &keep_command, "keep" },
	{ "boot", &boot_command, "boot" },
	{ "probe", &probe_command, "probes" },
	{ "doctor", &doctor_command, "doctor" },
	{ "script", &script_command, NULL },
	{ "report", &report_command, NULL },
	{ "annotate", &annotate_command, NULL },
	{ "top", &top_command, NULL },
	{ "diff", &diff_command, NULL },
	{ "export", &export_command, NULL },
	{ 0 },
};

int main(int argc, char **argv)
{
	boot_take_over(argv);
	return dispatch(argc > 0 ? argv + 1 : argv);
}
