#include "host/module/bounds/function_shapes.h"

#include "base/map.h"
#include "base/radix_sort.h"
#include "base/sort.h"
#include "host/module/bounds/code_sweep.h"
#include "host/module/image/image_target.h"

#define SEVERAL UINT64_MAX

struct sized_function {
	uint64_t size;
	uint64_t start;
};

/* Functions are read a class at a time: those of one tabled size, or with 0 all the others. */
struct function_shapes {
	struct elf_image *image;
	struct function_bounds *bounds;
	VECTOR(struct sized_function) tabled; /* sorted */
	bool tabled_sought;
	struct map classes_read;
	struct map shapes; /* by start */
	struct map starts; /* by class and shape, plus 1; or SEVERAL */
};

struct function_shapes *function_shapes_open(struct elf_image *image,
					     struct function_bounds *bounds)
{
	struct function_shapes *shapes = HEAP_NEW(struct function_shapes);

	shapes->image = image;
	shapes->bounds = bounds;
	return shapes;
}

void function_shapes_close(struct function_shapes *shapes)
{
	if (!shapes)
		return;
	free(shapes->tabled.items);
	map_free(&shapes->classes_read);
	map_free(&shapes->shapes);
	map_free(&shapes->starts);
	free(shapes);
}

static void read_function(struct function_shapes *shapes, uint64_t class, uint64_t start,
			  uint64_t size)
{
	struct code_sweep sweep = { .code = elf_image_bytes_at(shapes->image, start),
				    .address = start,
				    .wants_shape = true };

	if (sweep.code.size < size || size > LONGEST_FUNCTION || !image_target(shapes->image))
		return;
	sweep.code.size = (size_t)size;
	sweep.marks = heap_zeroed(sweep.code.size + 1, 1);
	code_sweep_run(&sweep, elf_image_arch(shapes->image));
	code_sweep_free(&sweep);

	union map_value *slot = map_slot(&shapes->starts, class, sweep.shape | 1);

	slot->number = slot->number ? SEVERAL : start + 1;
	map_slot(&shapes->shapes, start, 0)->number = sweep.shape | 1;
}

static void list_tabled(struct function_shapes *shapes)
{
	struct function_ranges ranges = { 0 };

	function_bounds_list(shapes->bounds, true, &ranges);
	for (size_t i = 0; i < ranges.list.count; i++) {
		struct function_range range = ranges.list.items[i];

		*VECTOR_ADD(&shapes->tabled) =
			(struct sized_function){ range.end - range.start, range.start };
	}
	free(ranges.list.items);
	radix_sort(shapes->tabled.items, shapes->tabled.count, sizeof(*shapes->tabled.items));
}

static void read_tabled(struct function_shapes *shapes, uint64_t size)
{
	if (!shapes->tabled_sought)
		list_tabled(shapes);
	shapes->tabled_sought = true;

	const struct sized_function *tabled = shapes->tabled.items;
	size_t count = shapes->tabled.count;

	for (size_t i = count_up_to(tabled, count, sizeof(*tabled), size - 1);
	     i < count && tabled[i].size == size; i++)
		read_function(shapes, size, tabled[i].start, size);
}

static void read_untabled(struct function_shapes *shapes)
{
	struct function_ranges ranges = { 0 };

	function_bounds_list(shapes->bounds, false, &ranges);
	for (size_t i = 0; i < ranges.list.count; i++) {
		struct function_range range = ranges.list.items[i];

		read_function(shapes, 0, range.start, range.end - range.start);
	}
	free(ranges.list.items);
}

static void read_class(struct function_shapes *shapes, uint64_t class)
{
	if (map_slot(&shapes->classes_read, class, 0)->number++)
		return;
	if (class)
		read_tabled(shapes, class);
	else
		read_untabled(shapes);
}

static bool find_only(struct function_shapes *shapes, uint64_t class, uint64_t shape,
		      uint64_t *start)
{
	read_class(shapes, class);

	uint64_t found = map_get(&shapes->starts, class, shape).number;

	*start = found - 1;
	return found && found != SEVERAL;
}

bool function_shapes_match(struct function_shapes *shapes, uint64_t start,
			   struct function_shapes *other, uint64_t *other_start)
{
	uint64_t class = function_bounds_tabled_size(shapes->bounds, start);

	read_class(shapes, class);

	uint64_t shape = map_get(&shapes->shapes, start, 0).number;

	return shape && find_only(shapes, class, shape, &start) &&
	       find_only(other, class, shape, other_start);
}
