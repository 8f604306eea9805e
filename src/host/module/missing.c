#include "host/module/missing.h"

#include "base/text.h"

struct module_identity module_identity_of(const struct module_record *record)
{
	struct module_identity identity = {
		.kind = text_equal(record->path, "[vdso]") ? MODULE_VDSO : MODULE_FILE,
		.path = record->path,
		.build_id = record->build_id,
		.fingerprint = record->fingerprint,
		.names_fingerprint = record->names_fingerprint,
		.file = record->file,
		.member_start = record->member_start,
		.container_length = record->container_length,
	};

	if (record->kernel)
		identity.kind = MODULE_KERNEL;
	if (text_after(record->path, "[kernel.kallsyms]"))
		identity.reference = "_text";
	return identity;
}

struct module_availability module_availability(struct module_set *set,
					       const struct module_identity *identity)
{
	struct module *module = module_set_get(set, identity);
	struct elf_image *debug = module_debug_image(module);

	return (struct module_availability){
		.code = module_image(module),
		.debug = debug && elf_image_has_section(debug, ".debug_info"),
	};
}
