#include "cmd/host/host_options.h"

#define FIELD(name) offsetof(struct host_settings, name)

const struct option_spec host_input_options[] = {
	{ "input", 'i', "FILE", option_text_list, FIELD(inputs),
	  "a recording, a perf.data file, - or keep:NAME (default: perflet.data)" },
	{ "strict", 0, NULL, option_flag, FIELD(strict), "fail if it is cut or damaged" },
	{ "itrace", 0, "[=LETTERS]", option_text, FIELD(resolver.itrace),
	  "what to make of an instruction trace, in perf's letters" },
	{ "no-itrace", 0, NULL, option_flag, FIELD(resolver.no_itrace), "leave it undecoded" },
	{ 0 },
};

const struct option_spec host_filter_options[] = {
	{ "pid", 0, "LIST", option_text_list, FIELD(resolver.filter.pids), "only these processes" },
	{ "tid", 0, "LIST", option_text_list, FIELD(resolver.filter.tids), "only these threads" },
	{ "comm", 0, "LIST", option_text_list, FIELD(resolver.filter.comms),
	  "only threads with these names" },
	{ "comms", 0, "LIST", option_text_list, FIELD(resolver.filter.comms), NULL },
	{ "event", 0, "LIST", option_text_list, FIELD(resolver.filter.events),
	  "only these events" },
	{ "time", 0, "FROM,TO", option_text, FIELD(resolver.filter.time),
	  "only this span: seconds as script prints them, or +SECONDS from the start" },
	{ 0 },
};

const struct option_spec host_symbol_options[] = {
	{ "sysroot", 0, "DIR", option_text_list, FIELD(resolver.sysroots),
	  "a copy of the device's files; may be repeated (also --symfs)" },
	{ "symfs", 0, "DIR", option_text_list, FIELD(resolver.sysroots), NULL },
	{ "debug-dir", 0, "DIR", option_text_list, FIELD(resolver.debug_folders),
	  "a folder of unstripped or debug files; may be repeated" },
	{ "vmlinux", 0, "FILE", option_text, FIELD(resolver.vmlinux), "the kernel's ELF file" },
	{ "no-inline", 0, NULL, option_flag, FIELD(resolver.no_inline),
	  "leave inlined functions out" },
	{ "no-demangle", 0, NULL, option_flag, FIELD(resolver.no_demangle),
	  "leave C++, Rust, D and OCaml names mangled" },
	{ "stitch", 0, NULL, option_flag, FIELD(resolver.stitch),
	  "complete a stack that is deeper than its dump even where that may be wrong" },
	{ "no-stitch", 0, NULL, option_flag, FIELD(resolver.no_stitch),
	  "give a stack only the frames that are in its own dump" },
	{ "locals", 0, NULL, option_flag, FIELD(resolver.locals),
	  "read each frame's arguments and local variables, for script" },
	{ 0 },
};
