/*
 * A row is made from strands, each of which is some stacks at one of their frames. Taking each
 * strand a frame further and bundling the results by their row gives the row's children. Bundles
 * wait on a list, so nothing here recurses.
 */
#include "host/output/report/tree.h"

#include "base/sort.h"

#define CUT_KEYS 0xffffff00U /* plus an enum stack_end; no row has such an index */

/* The stacks that end at a path or below it. */
struct subtree {
	uint64_t weight;
	uint64_t samples;
	uint32_t first_child; /* 0 where there is none */
	uint32_t next_sibling;
};

struct strand {
	uint32_t key; /* what it is bundled by: a row's index, a cut's key, or at the top a group */
	uint32_t path;
	uint32_t in_a_row; /* how many frames of this row it has passed */
	bool is_nested;	   /* a top whose stacks are also those of another top */
	uint64_t weight;
	uint64_t samples;
};

/* A row to be. */
struct strand_bundle {
	uint64_t weight;
	uint64_t samples;
	struct strand *strands; /* on the heap once it is waiting */
	size_t count;
	uint32_t parent;
	bool is_group;
	bool is_last;
};

struct tree_builder {
	struct tree tree;
	const struct tally_stacks *stacks;
	struct subtree *subtrees;     /* by path */
	VECTOR(struct strand) onward; /* those that the current row's children are made of */
	VECTOR(struct strand) within; /* those that are yet to be taken through the current row */
	VECTOR(struct strand_bundle) children; /* of the current row */
	VECTOR(struct strand_bundle) waiting;  /* the last is next */
};

static void sum_subtrees(struct tree_builder *builder)
{
	const struct tally_stacks *stacks = builder->stacks;
	struct subtree *subtrees = heap_zeroed(stacks->paths.nodes.count, sizeof(*subtrees));

	for (size_t i = LEFT_OUT_STACK + 1; i < stacks->list.count; i++) {
		subtrees[stacks->list.items[i].path].weight = stacks->list.items[i].weight;
		subtrees[stacks->list.items[i].path].samples = stacks->list.items[i].samples;
	}
	for (uint32_t path = (uint32_t)stacks->paths.nodes.count; path-- > 1;) {
		struct subtree *parent = &subtrees[path_parent(stacks, path)];

		parent->weight += subtrees[path].weight;
		parent->samples += subtrees[path].samples;
		subtrees[path].next_sibling = parent->first_child;
		parent->first_child = path;
	}
	builder->subtrees = subtrees;
}

/* `path` is a frame, or the start of cut stacks. */
static uint32_t key_at(const struct tally_stacks *stacks, uint32_t path)
{
	return path_is_frame(stacks, path) ? path_row(stacks, path)
					   : CUT_KEYS + path_end(stacks, path);
}

static struct strand strand_of_subtree(const struct tree_builder *builder, uint32_t path)
{
	return (struct strand){ .key = key_at(builder->stacks, path),
				.path = path,
				.weight = builder->subtrees[path].weight,
				.samples = builder->subtrees[path].samples };
}

/* Of the stack that ends at `path`. It has no samples if there is none. */
static struct strand strand_of_stack(const struct tree_builder *builder, uint32_t path)
{
	struct strand strand = strand_of_subtree(builder, path);

	for (uint32_t child = builder->subtrees[path].first_child; child;
	     child = builder->subtrees[child].next_sibling) {
		strand.weight -= builder->subtrees[child].weight;
		strand.samples -= builder->subtrees[child].samples;
	}
	return strand;
}

/*
 * Adds the path to `onward` if it is a top, and says whether it is. `outer_uses` is how many of the
 * frames outside it have its row.
 */
static bool offer_top(struct tree_builder *builder, uint32_t path, uint32_t outer_uses,
		      bool below_a_top)
{
	const struct tree_request *request = &builder->tree.request;
	const struct tally_stacks *stacks = builder->stacks;
	unsigned marks = path_marks(stacks, path);
	bool is_top = marks & PATH_FRAME;

	if (request->tops == TOPS_OUTERMOST)
		is_top = is_top ? !path_marks(stacks, path_parent(stacks, path)) : marks & PATH_CUT;
	else if (is_top && request->is_top)
		is_top = request->is_top[path_row(stacks, path)];
	if (!is_top || (request->tops == TOPS_ANYWHERE && outer_uses))
		return false;

	struct strand strand = request->tops == TOPS_INNERMOST ? strand_of_stack(builder, path)
							       : strand_of_subtree(builder, path);

	strand.is_nested = below_a_top && request->tops == TOPS_ANYWHERE;
	if (strand.samples)
		*VECTOR_ADD(&builder->onward) = strand;
	return true;
}

/* Adds a group's tops to `onward`. `uses` is zeros by row, and is left so. */
static void find_tops(struct tree_builder *builder, uint32_t group, uint32_t *uses)
{
	const struct tally_stacks *stacks = builder->stacks;
	const struct subtree *subtrees = builder->subtrees;
	uint32_t path = subtrees[group].first_child;
	uint32_t outer_top = 0; /* the outermost top on the way to `path`, if there is one */

	while (path) {
		uint32_t outer_uses =
			path_is_frame(stacks, path) ? uses[path_row(stacks, path)]++ : 0;

		if (offer_top(builder, path, outer_uses, outer_top) && !outer_top)
			outer_top = path;

		uint32_t next = subtrees[path].first_child;

		for (; !next && path != group; path = path_parent(stacks, path)) {
			if (path_is_frame(stacks, path))
				uses[path_row(stacks, path)]--;
			if (path == outer_top)
				outer_top = 0;
			next = subtrees[path].next_sibling;
		}
		path = next;
	}
}

static void pass_on(struct tree_builder *builder, const struct strand *from, struct strand next)
{
	if (next.key == from->key && !builder->tree.request.keeps_recursion) {
		next.in_a_row = from->in_a_row + 1;
		*VECTOR_ADD(&builder->within) = next;
	} else {
		*VECTOR_ADD(&builder->onward) = next;
	}
}

/* Takes a strand one frame further, and gives the part of it that ends here. */
static struct strand advance(struct tree_builder *builder, const struct strand *strand)
{
	const struct tally_stacks *stacks = builder->stacks;

	if (!builder->tree.request.toward_callers) {
		for (uint32_t child = builder->subtrees[strand->path].first_child; child;
		     child = builder->subtrees[child].next_sibling)
			pass_on(builder, strand, strand_of_subtree(builder, child));
		return strand_of_stack(builder, strand->path);
	}

	uint32_t caller = path_parent(stacks, strand->path);

	if (!path_marks(stacks, caller))
		return *strand;
	pass_on(builder, strand,
		(struct strand){ .key = key_at(stacks, caller),
				 .path = caller,
				 .weight = strand->weight,
				 .samples = strand->samples });
	return (struct strand){ 0 };
}

static void follow_strands(struct tree_builder *builder, const struct strand_bundle *bundle,
			   struct tree_row *row)
{
	row->all_marks = ~0U;
	for (size_t i = 0; i < bundle->count; i++)
		*VECTOR_ADD(&builder->within) = bundle->strands[i];
	while (builder->within.count) {
		struct strand strand = builder->within.items[--builder->within.count];
		struct strand ended = advance(builder, &strand);

		row->self += ended.weight;
		row->self_samples += ended.samples;
		row->some_marks |= path_marks(builder->stacks, strand.path);
		row->all_marks &= path_marks(builder->stacks, strand.path);
		row->most_in_a_row = (uint32_t)max_u64(row->most_in_a_row, strand.in_a_row + 1);
	}
}

static int compare_strands(const void *left, const void *right)
{
	return compare_u64(((const struct strand *)left)->key, ((const struct strand *)right)->key);
}

static int compare_bundles(const void *left, const void *right)
{
	const struct strand_bundle *a = left, *b = right;

	return a->weight != b->weight ? compare_u64(b->weight, a->weight)
				      : compare_strands(a->strands, b->strands);
}

/* Makes `children` of `onward`, heaviest first. */
static void bundle_onward(struct tree_builder *builder, bool are_groups)
{
	struct strand *strands = builder->onward.items;
	size_t count = builder->onward.count, alike = 0;

	builder->children.count = builder->onward.count = 0;
	if (!count)
		return;
	while (alike < count && strands[alike].key == strands[0].key)
		alike++;
	if (alike < count)
		qsort(strands, count, sizeof(*strands), compare_strands);
	for (size_t i = 0; i < count; i++) {
		if (!i || strands[i].key != strands[i - 1].key)
			*VECTOR_ADD(&builder->children) =
				(struct strand_bundle){ .strands = &strands[i] };

		struct strand_bundle *bundle =
			&builder->children.items[builder->children.count - 1];

		bundle->count++;
		if (are_groups && strands[i].is_nested)
			continue;
		bundle->weight += strands[i].weight;
		bundle->samples += strands[i].samples;
	}
	qsort(builder->children.items, builder->children.count, sizeof(struct strand_bundle),
	      compare_bundles);
}

/* Hides some of the children in `onward`, and has the others wait. `parent` may be NO_PARENT. */
static void branch_out(struct tree_builder *builder, uint32_t parent, bool are_groups, size_t limit)
{
	struct tree *tree = &builder->tree;
	uint64_t whole = tally_whole(tree->request.event), hidden = 0;
	size_t heavy = 0;

	bundle_onward(builder, are_groups);

	const struct strand_bundle *children = builder->children.items;
	size_t count = builder->children.count;

	while (heavy < count &&
	       percent_of(children[heavy].weight, whole) >= tree->request.threshold)
		heavy++;

	size_t shown = min_size(heavy, limit);

	for (size_t i = shown; i < count; i++)
		hidden += children[i].weight;
	tree->too_light += count - heavy;
	tree->too_many += heavy - shown;
	tree->hidden += hidden;
	if (parent == NO_PARENT) {
		tree->hidden_roots = count - shown;
		tree->hidden_root_weight = hidden;
	} else {
		tree->rows.items[parent].children = (uint32_t)shown;
		tree->rows.items[parent].hidden = hidden;
		tree->rows.items[parent].hidden_children = count - shown;
	}
	for (size_t i = shown; i-- > 0;) {
		struct strand_bundle bundle = children[i];

		bundle.strands = heap_copy(bundle.strands, bundle.count * sizeof(*bundle.strands));
		bundle.parent = parent;
		bundle.is_group = are_groups;
		bundle.is_last = i == shown - 1;
		*VECTOR_ADD(&builder->waiting) = bundle;
	}
}

/* A group or a cut has no row in the tally, but shares the samples' labels with any frame below. */
static void copy_labels(const struct tree_builder *builder, uint32_t path, struct tree_row *row)
{
	const struct tree_request *request = &builder->tree.request;

	if (!path_is_frame(builder->stacks, path))
		path = builder->subtrees[path].first_child;

	const struct tally_row *source =
		&request->event->rows.items[path_row(builder->stacks, path)];

	for (size_t i = 0; i < request->keys->count; i++) {
		if (row->kind == ROW_FRAME || request->keys->items[i].kind->of_sample)
			row->labels[i] = source->labels[i];
	}
}

static void add_row(struct tree_builder *builder, const struct strand_bundle *bundle)
{
	struct tree *tree = &builder->tree;
	const struct tree_row *parent =
		bundle->parent == NO_PARENT ? NULL : &tree->rows.items[bundle->parent];
	uint32_t key = bundle->strands[0].key;
	struct tree_row row = {
		.kind = bundle->is_group  ? ROW_GROUP
			: key >= CUT_KEYS ? ROW_CUT
					  : ROW_FRAME,
		.key = key >= CUT_KEYS ? key - CUT_KEYS : key,
		.parent = bundle->parent,
		.depth = parent ? parent->depth + 1 : 0,
		.is_last = bundle->is_last,
		.is_top = !parent || parent->kind == ROW_GROUP,
		.weight = bundle->weight,
		.samples = bundle->samples,
		.parent_percent = percent_of(
			bundle->weight, parent ? parent->weight : tally_whole(tree->request.event)),
	};

	copy_labels(builder, bundle->strands[0].path, &row);
	for (size_t i = 0; bundle->is_group && i < bundle->count; i++) {
		struct strand top = bundle->strands[i];

		top.key = key_at(builder->stacks, top.path);
		*VECTOR_ADD(&builder->onward) = top;
	}
	if (!bundle->is_group)
		follow_strands(builder, bundle, &row);
	*VECTOR_ADD(&tree->rows) = row;
	branch_out(builder, (uint32_t)tree->rows.count - 1, false,
		   bundle->is_group ? tree->request.top_limit : tree->request.branch_limit);
}

static bool has_groups(const struct sort_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i].kind->of_sample)
			return true;
	}
	return false;
}

static void start_at_tops(struct tree_builder *builder)
{
	const struct tree_request *request = &builder->tree.request;
	uint32_t *uses = heap_zeroed(request->event->rows.count, sizeof(*uses));
	bool grouped = has_groups(request->keys);

	for (uint32_t group = builder->subtrees[CALL_TREE_ROOT].first_child; group;
	     group = builder->subtrees[group].next_sibling) {
		size_t first = builder->onward.count;

		find_tops(builder, group, uses);
		for (size_t i = first; grouped && i < builder->onward.count; i++)
			builder->onward.items[i].key = group;
	}
	free(uses);
	branch_out(builder, NO_PARENT, grouped, request->top_limit);
}

struct tree tree_build(const struct tree_request *request)
{
	struct tree_builder builder = { .tree.request = *request,
					.stacks = request->event->stacks };

	sum_subtrees(&builder);
	start_at_tops(&builder);
	while (builder.waiting.count) {
		struct strand_bundle bundle = builder.waiting.items[--builder.waiting.count];

		add_row(&builder, &bundle);
		free(bundle.strands);
	}
	free(builder.subtrees);
	free(builder.onward.items);
	free(builder.within.items);
	free(builder.children.items);
	free(builder.waiting.items);
	return builder.tree;
}
