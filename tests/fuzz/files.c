/* The targets whose input is a binary file. */
#include <stdlib.h>
#include <unistd.h>

#include "cmd/dispatch.h"
#include "cmd/open_source.h"
#include "device/features/probes/function_sites.h"
#include "device/features/probes/placement.h"
#include "elf/embedded.h"
#include "elf/member.h"
#include "format/codec/bytes_coder.h"
#include "format/codec/decoder.h"
#include "format/jit_dump.h"
#include "format/kept/trace_page.h"
#include "format/kept/window.h"
#include "fuzz.h"
#include "host/module/bounds/function_shapes.h"
#include "host/module/code/disassembly.h"
#include "host/module/dwarf/place_table.h"
#include "host/module/find/firmware.h"
#include "host/module/names/go_symbols.h"
#include "host/module/names/plt.h"
#include "host/module/tables/frame_table.h"
#include "host/unwind/tables/dwarf_rule.h"
#include "read/recording.h"

#define MOST_WORDS 7

/* The length of the input chooses what reads it. */
static void run_a_command(const char *path, size_t choice)
{
	static const char *const commands[][MOST_WORDS] = {
		{ "info", "--json" },
		{ "script", "--json" },
		{ "script", "--itrace=b", "-F", "+brstack,+uregs" },
		{ "script", "--dump-aux" },
		{ "script", "-Fsw:+addr,+data_src,+cgroup,+dsoff", "-F+misc,+insn,+brstacksym",
		  "--show-mmap-events", "--show-namespace-events", "--show-switch-events" },
		{ "report", "--header", "-S", "main", "--max-stack", "2" },
		{ "report" },
		{ "report", "--tree", "--weight", "time", "-s", "comm,address" },
		{ "report", "--tree=callers", "--children", "--weight", "field.prev_pid" },
		{ "report", "--mem", "--branches", "--boot" },
		{ "export", "--format", "perf" },
		{ "export", "--format", "perflet", "--pid", "0" },
		{ "export", "--format", "perfetto" },
		{ "export", "--format", "firefox" },
		{ "export", "--format", "pprof" },
		{ "export", "--format", "svg" },
		{ "export", "--format", "bootchart" },
		{ "export", "--format", "html", "--annotate" },
	};
	char *words[MOST_WORDS + 1] = { 0 };
	size_t count = 0;

	for (const char *const *word = commands[choice % COUNT_OF(commands)]; *word; word++)
		words[count++] = (char *)*word;
	words[count] = (char *)path;
	dispatch(words);
}

void fuzz_container(struct bytes input)
{
	struct fuzz_file file = fuzz_file(input);

	run_a_command(file.path, input.size % 2);
}

void fuzz_perf_data(struct bytes input)
{
	struct fuzz_file file = fuzz_file(input);

	run_a_command(file.path, input.size);
}

/* The input is records, one after the other. NULL at the first that does not fit. */
static const struct perf_event_header *next_record(struct bytes *input,
						   struct record_buffer *buffer)
{
	if (input->size < sizeof(buffer->header))
		return NULL;
	memcpy(&buffer->header, input->data, sizeof(buffer->header));

	size_t size = buffer->header.size;

	if (size < sizeof(buffer->header) || size > input->size)
		return NULL;
	memcpy(buffer->bytes, input->data, size);
	*input = (struct bytes){ input->data + size, input->size - size };
	return &buffer->header;
}

static struct fuzz_file write_recording(struct bytes input)
{
	static struct record_buffer buffer;
	static struct printer out;
	struct fuzz_file file = fuzz_file((struct bytes){ 0 });
	const struct perf_event_header *record;
	struct error err;

	printer_start(&out, file.fd);

	struct sink *sink = recording_sink_open(&out, &err);

	while ((record = next_record(&input, &buffer)))
		sink_put(sink, record, &err);
	sink->finish(sink, &err);
	printer_flush(&out);
	return file;
}

void fuzz_records(struct bytes input)
{
	struct fuzz_file file = write_recording(input);

	run_a_command(file.path, input.size);
}

int fuzz_print_records(const char *path)
{
	const struct perf_event_header *record;
	struct error err;
	struct source *source = open_source(path, &err);

	if (!source)
		return 1;
	while (source->next(source, &record, &err) > 0)
		file_write_all(STDOUT_FILENO, record, record->size);
	source->close(source);
	return 0;
}

/* Any bytes are decoded without harm, and come back from being compressed. */
void fuzz_codec(struct bytes input)
{
	static struct bytes_coder work;
	static uint8_t packed[1 << 16], expanded[1 << 16];
	struct decoder *decoder = decoder_create(NULL);
	const struct perf_event_header *record;

	if (decoder_start(decoder, input)) {
		while (decoder_next(decoder, &record) < DECODED_END)
			continue;
	}
	decoder_free(decoder);
	bytes_expand(&work, input, expanded, min_u64(3 * input.size, sizeof(expanded)));
	input.size = min_u64(input.size, sizeof(expanded));

	struct bytes small = { packed, bytes_compress(&work, input, packed, sizeof(packed)) };

	if (small.size && (!bytes_expand(&work, small, expanded, input.size) ||
			   memcmp(expanded, input.data, input.size) != 0))
		abort();
}

static int discard(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	(void)sink, (void)chunk, (void)err;
	return 0;
}

void fuzz_kept_ring(struct bytes input)
{
	static uint8_t buffer[WINDOW_BUFFER_SIZE];
	struct chunk_sink out = { discard };
	struct kept_window window = { .out = &out,
				      .buffer = buffer,
				      .buffer_size = sizeof(buffer) };
	struct trace_page page = trace_page_over(input, input.size % 2 ? 12 : 16);
	struct error err;

	if (kept_ring_open(&window.ring, fuzz_file(input).fd, &err) == 0 &&
	    window_copy(&window, &err) == 0 && window_follow(&window, &err) == 0)
		window_finish(&window, "the end", &err);
	while (trace_page_next(&page).size)
		continue;
}

static void open_member(struct bytes input)
{
	static struct record_buffer scratch;
	struct fuzz_file file = fuzz_file(input);
	struct elf_file elf = { .fd = file.fd, .start = input.size };
	char path[PATH_SIZE];

	elf_member_path(path, &elf, "", &scratch);
	if (elf_member_open(&elf, file.fd, align_up(input.size, 4096)))
		elf_file_fingerprint(&elf);
}

static void count_bytes(void *context, const struct disassembled *item)
{
	*(size_t *)context += item->bytes.size;
}

static void disassemble_entry(struct bytes input)
{
	struct elf_image *image = elf_image_from_bytes(input, "binary");
	size_t listed = 0;

	if (!image)
		return;

	struct function_code code = function_code_from(image, elf_image_entry(image));
	struct elf_symbols symbols = elf_symbols_static(image);

	code.span.bytes.size = min_size(code.span.bytes.size, 512);
	kind_marks_read(&code.marks, &symbols);
	disassembly_run(&code, count_bytes, &listed);
	if (listed != code.span.bytes.size)
		abort();
	free(code.marks.list.items);
	elf_image_close(image);
}

void fuzz_elf(struct bytes input)
{
	struct site_list list = { 0 };
	struct binary binary = { .elf.fd = -1 };
	struct elf_file elf;
	struct build_id id;
	struct error err;

	elf_notes_build_id(cursor_over(input.data, input.size), 4, &id);
	if (elf_file_open_image(&elf, input)) {
		elf_file_build_id(&elf, &id);
		elf_file_fingerprint(&elf);
		elf_file_names_fingerprint(&elf);
	}
	open_member(input);
	disassemble_entry(input);
	/* A binary is opened by its real path, which a file in memory does not have. */
	fuzz_write("binary", input);
	if (binary_open(&binary, "./binary", &err) < 0)
		return;
	binary_key(&binary);
	site_list_add_notes(&list, &binary);
	function_sites_add(&list, &binary, &(struct probe_site){ 0 }, "main+4", NULL, &err);
	function_sites_add(&list, &binary, &(struct probe_site){ 0 }, "main%return", NULL, &err);
	site_list_add_at(&list, &binary, &(struct probe_site){ 0 }, binary.elf.entry, true);
	FOR_EACH_SITE(site, &list) {
		static struct event_list events = { .command = "./binary" };
		struct exit_list found = { 0 };

		placement_find(site, &binary, &(struct event_request){ .list = &events }, &found,
			       &err);
		free(found.exits.items);
	}
	site_list_free(&list);
	binary_close(&binary);
}

static int drop(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	(void)sink, (void)record, (void)err;
	return 0;
}

static void embed(struct bytes input)
{
	static struct record_buffer buffer;
	struct sink sink = { .put = drop };
	struct elf_file elf;
	struct embedding embedding = { &elf, input.size, .blob.name = "", .sink = &sink,
				       .buffer = &buffer };
	struct error err;

	if (elf_file_open_image(&elf, input) && embedding_plan(&embedding))
		embedding_put(&embedding, &err);
}

static void find_functions(struct elf_image *image, const struct symbol_table *functions)
{
	struct function_bounds *bounds = function_bounds_open(image, NULL, functions);
	struct function_shapes *shapes = function_shapes_open(image, bounds);
	uint64_t entry = elf_image_entry(image), start;

	for (uint64_t address = entry - 64; address != entry + 448; address += 64) {
		function_bounds_reaches(bounds, entry, address, address & 64);
		if (function_bounds_start(bounds, address, &start))
			function_shapes_match(shapes, start, shapes, &start);
	}
	function_shapes_close(shapes);
	function_bounds_close(bounds);
}

/* Derives the rules of the code at and after the entry point. */
static void read_rules(struct elf_image *image, enum table_format format)
{
	const struct unwind_target *target =
		elf_image_file(image)->word_size == 8 ? &unwind_x86_64 : &unwind_arm;
	struct table_reader reader = { 0 };
	struct frame_table frames;
	struct table_entry entry;
	struct rule rule;

	frame_table_open(&frames, image, format, target->word_size);
	for (uint64_t offset = 0; offset < 1024; offset += 16) {
		const struct entry_request request = { target, &entry,
						       .address = elf_image_entry(image) + offset };

		if (frame_table_find(&frames, request.address, &entry))
			dwarf_rule(&reader, &request, &rule);
	}
	frame_table_close(&frames);
	table_reader_free(&reader);
}

static void read_image(struct elf_image *image)
{
	struct elf_symbols sources[] = { elf_symbols_static(image), elf_symbols_dynamic(image) };
	struct symbol_table functions = { 0 }, stubs = { 0 };
	struct string_pool names = { 0 };

	for (size_t i = 0; i < COUNT_OF(sources); i++)
		symbol_table_add(&functions, &sources[i], SYMBOLS_CODE, 0);
	go_symbols_add(&functions, image);
	symbol_table_finish(&functions);
	plt_read(&stubs, image, &functions, &names);
	read_rules(image, TABLE_EH_FRAME);
	read_rules(image, TABLE_DEBUG_FRAME);
	find_functions(image, &functions);
	firmware_cut_fingerprint(elf_image_file(image));
	firmware_is_made_from(image, image);
	symbol_table_free(&stubs);
	symbol_table_free(&functions);
	string_pool_free(&names);
}

/* What a recording carries of a module: its image, as written and as read, and its places. */
void fuzz_embedded(struct bytes input)
{
	struct elf_image *image = elf_image_from_embedded(input, "image");
	struct source_place places[SOURCE_MAX_PLACES];
	struct place_table table = { 0 };

	embed(input);
	if (image)
		read_image(image);
	elf_image_close(image);
	place_table_load(&table, input);
	place_table_find(&table, 1, places);
	place_table_free(&table);
}

void fuzz_jit_dump(struct bytes input)
{
	struct name_record name;
	struct jit_dump dump;

	if (!jit_dump_open(&dump, fuzz_file(input).fd, 0))
		return;
	while (jit_dump_next(&dump, input.size, &name)) {
		if (dump.offset > input.size || strlen(name.text) >= sizeof(dump.text))
			abort();
	}
}
