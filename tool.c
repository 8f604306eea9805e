/* main() and the command table. */
#include "cmd/boot/boot.h"
#include "cmd/dispatch.h"

extern const struct command record_command;
extern const struct command stat_command OPTIONAL, list_command OPTIONAL, info_command OPTIONAL,
	keep_command, boot_command, probe_command, doctor_command OPTIONAL;
extern const struct command script_command OPTIONAL, report_command OPTIONAL, top_command OPTIONAL,
	diff_command OPTIONAL, export_command OPTIONAL;

/* A device build links no host command, which leaves only its name here. */
const struct command_entry command_table[] = {
	{ "record", &record_command, false }, { "stat", &stat_command, false },
	{ "list", &list_command, false },     { "info", &info_command, false },
	{ "keep", &keep_command, false },     { "boot", &boot_command, false },
	{ "probe", &probe_command, false },   { "doctor", &doctor_command, false },
	{ "script", &script_command, true },  { "report", &report_command, true },
	{ "top", &top_command, true },	      { "diff", &diff_command, true },
	{ "export", &export_command, true },  { 0 },
};

int main(int argc, char **argv)
{
	boot_take_over(argv);
	return dispatch(argc > 0 ? argv + 1 : argv);
}
