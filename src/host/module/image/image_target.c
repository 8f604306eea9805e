#include "host/module/image/image_target.h"

#include <elf.h>

const struct unwind_target *image_target(const struct elf_image *image)
{
	const struct unwind_target *target = unwind_target_of(elf_image_arch(image));
	struct cursor header = elf_image_cursor(image, elf_image_file(image)->image);

	if (!target || !target->knows_code)
		return target;
	cursor_take(&header, target->word_size == 8 ? offsetof(Elf64_Ehdr, e_flags)
						    : offsetof(Elf32_Ehdr, e_flags));
	return target->knows_code(cursor_u32(&header)) ? target : NULL;
}
