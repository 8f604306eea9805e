#include "device/features/probes/placement.h"

#include <elf.h>

#include "base/text.h"
#include "device/features/probes/code/company.h"

/* A label with a name tells where the function starts, even if this file has no symbols. */
static struct probed_point point_of(const struct probe_site *site, const struct binary *binary)
{
	struct probed_point point = { .address = (unsigned long)(site->address + binary->shift),
				      .label = site->label };

	if (!text_after(site->label, "0x"))
		point.function = point.address - (unsigned long)text_number_after(site->label, "+");
	if (site_is_return(site))
		point.size = (unsigned long)site->function_size;
	return point;
}

static int find_returns(const struct code_image *image, const struct probed_point *point,
			struct code_body *body, const struct event_request *request,
			struct exit_list *found, struct error *err)
{
	char name[BODY_NAME_SIZE];
	struct hijack_scene scene = { image, .function = point->address, .name = name,
				      .trusted = request->trusted };
	struct code_image program_image;
	struct binary program;
	bool is_open = binary_open_program(&program, request->list->command, request->list->pid);

	text_copy_part(name, sizeof(name), point->label, strcspn(point->label, "+"));
	if (is_open && !image_open(&program_image, &program, err))
		scene.program = &program_image;

	int result = returns_find(&scene, body, found, err);

	if (!result && scene.recurses && found->exits.count)
		notify(request->notifier,
		       "%s may recurse under a uretprobe, which misses returns more than 64 deep",
		       name);
	if (scene.program)
		image_close(&program_image);
	if (is_open)
		binary_close(&program);
	return result;
}

/*
 * A jump back to a function's first instruction hits a probe there again. Go has one for after its
 * stack has grown, so that probe moves to where the stack's size has passed its tests.
 */
static void mind_reentry(const struct code_image *image, const struct code_body *body,
			 const char *label, const struct notifier *notifier,
			 struct function_exit *place)
{
	unsigned long growth = 0;
	bool reenters = false;

	FOR_EACH_STEP(step, body)
		reenters |= step->flow == CODE_JUMP && step->target == place->address;
	if (!reenters || place->address != body->range.start)
		return;
	FOR_EACH_STEP(step, body) {
		if (step->flow == CODE_PLAIN)
			continue;
		if (!image->is_go || !step->conditional || (growth && step->target != growth))
			break;
		growth = step->target;
		place->address = step->address + step->length;
	}
	if (!growth)
		notify(notifier,
		       "%s starts a loop, so each round is a hit\nto count calls, use %%return",
		       label);
}

/* Without a request, this only checks. */
static int study(struct probe_site *site, const struct binary *binary,
		 const struct event_request *request, struct exit_list *found, struct error *err)
{
	const struct probed_point point = point_of(site, binary);
	struct code_image image;
	struct code_body body;

	if (image_open(&image, binary, err))
		return -1;

	int result = boundary_read_function(&image, &point, &body, err);

	/* The file that is recorded may tell more than this one, and is checked then. */
	if (result && !request) {
		image_close(&image);
		return 0;
	}

	if (!result && !site_is_return(site) && request)
		mind_reentry(&image, &body, site->label, request->notifier, found->exits.items);
	if (!result && !site_is_return(site))
		result = boundary_check(&body, &point, err);
	else if (!result && (body.range.start != point.address || strstr(body.name, ".cold")))
		result = fail(err, "%s is not at the entry of a function\nname the function",
			      site->label);
	else if (!result && request)
		result = find_returns(&image, &point, &body, request, found, err);
	else if (!result && *body.name && !body.frame.step && !image.is_go)
		site->function_size = body.range.size;
	free(body.steps.items);
	image_close(&image);
	return result;
}

static bool is_short_code(const struct probe_site *site, const struct binary *binary)
{
	return site->address & ~binary->arch->code_address_mask & 1;
}

/* Threads and forked children have a file where their parent has it. */
static bool may_lie_at_several_addresses(const struct binary *binary, const struct event_list *list)
{
	struct binary program;
	struct code_image image;
	struct error ignored;
	bool may = binary->elf.type != ET_EXEC;

	if (!may || list->has_more_targets ||
	    !binary_open_program(&program, list->command, list->pid))
		return may;
	if (!image_open(&image, &program, &ignored)) {
		may = company_starts_programs(&image);
		image_close(&image);
	}
	binary_close(&program);
	return may;
}

int placement_find(struct probe_site *site, const struct binary *binary,
		   const struct event_request *request, struct exit_list *found, struct error *err)
{
	const struct function_exit own = { .address = point_of(site, binary).address };

	if (is_short_code(site, binary))
		return fail(err, "%s is %s code, which the kernel cannot probe\ncompile it with %s",
			    site->label, binary->arch->short_code.name,
			    binary->arch->short_code.avoided_by);
	if (arch_native->uprobes_share_address && !request->trusted &&
	    may_lie_at_several_addresses(binary, request->list))
		return fail(
			err,
			"cannot safely probe %s: this kernel mixes up processes that have %s at "
			"different addresses\nname one program that starts no others, or link "
			"with -no-pie; if only one process at a time runs it, append %%trusted",
			site->label, binary->path);
	if (!site_is_return(site))
		*VECTOR_ADD(&found->exits) = own;
	/* The compiler has put an instruction at an SDT site for just this purpose. */
	return site->is_sdt ? 0 : study(site, binary, request, found, err);
}

int placement_check(struct probe_site *site, const struct binary *binary, struct error *err)
{
	return is_short_code(site, binary) ? 0 : study(site, binary, NULL, NULL, err);
}

uint64_t placement_past_copy(const struct binary *binary, uint64_t address)
{
	const size_t unit = binary->arch->instruction_unit;
	const unsigned long start = (unsigned long)address;
	struct code_image image;
	struct code_body body;
	struct error ignored;

	if (image_open(&image, binary, &ignored))
		return address;
	body_find(&image, start, &body);
	body_read(&image, &body, body.range.start);
	FOR_EACH_STEP(step, &body) {
		struct cursor own = image_at(&image, start, PF_X);
		struct cursor slot = image_at(&image, step->address + unit, PF_X);

		if (step->has_delay_slot && step->target == start + unit &&
		    cursor_number(&own, unit) == cursor_number(&slot, unit))
			address = step->target;
	}
	free(body.steps.items);
	image_close(&image);
	return address;
}
