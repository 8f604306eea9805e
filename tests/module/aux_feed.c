// SPDX-License-Identifier: MIT
/*
 * A trace unit for guests that have none. What a task writes to /dev/aux_feed goes, through the
 * kernel's AUX path, to the event that is running on its CPU.
 *
 * A write is taken whole or fails with EAGAIN. With O_NONBLOCK it acts as hardware does: it takes
 * what fits, and reports the rest as truncated.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/timex.h>

#define LARGEST_WRITE 8192

static char *name = "aux_feed";
module_param(name, charp, 0444);

/* Intel PT's driver reports a place in an overwritten area, where others count all bytes. */
static bool head_wraps;
module_param(head_wraps, bool, 0644);

/* The address of perf_output_copy_aux(), which modules cannot link to. */
static unsigned long copy_aux;
module_param(copy_aux, ulong, 0444);

/* The start and size of each address filter, as the kernel has placed it in the traced task. */
static unsigned long ranges[4];
module_param_array(ranges, ulong, NULL, 0444);

/* As CoreSight does without a sink, it declines an area on the CPUs of this mask. */
static unsigned long sinkless_cpus;
module_param(sinkless_cpus, ulong, 0644);

/* It declines an area of more pages than this, as a kernel does that is short of memory. */
static int most_pages = INT_MAX;
module_param(most_pages, int, 0644);

/* As ETMv3 does, it opens an event with any of these bits in its config, and will not start it. */
static unsigned long refused_config;
module_param(refused_config, ulong, 0644);

struct area {
	unsigned long size;
	unsigned long head;
	bool overwrites;
	void *pages[];
};

static DEFINE_PER_CPU(struct perf_event *, running);
static struct pmu feed_pmu;

static void *setup_aux(struct perf_event *event, void **pages, int count, bool overwrites)
{
	unsigned long cpus = event->cpu < 0 ? *cpumask_bits(cpu_present_mask) : BIT(event->cpu);
	struct area *area;

	if (!(cpus & ~sinkless_cpus) || count > most_pages)
		return NULL;
	area = kzalloc(struct_size(area, pages, count), GFP_KERNEL);
	if (area) {
		area->size = count * PAGE_SIZE;
		area->overwrites = overwrites;
		memcpy(area->pages, pages, count * sizeof(*pages));
	}
	return area;
}

static void free_aux(void *area)
{
	kfree(area);
}

static int event_init(struct perf_event *event)
{
	return event->attr.type == feed_pmu.type ? 0 : -ENOENT;
}

static void start(struct perf_event *event, int flags)
{
	perf_event_addr_filters_sync(event);
	event->hw.state = 0;
	this_cpu_write(running, event);
}

static void stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED;
	this_cpu_write(running, NULL);
}

static int add(struct perf_event *event, int flags)
{
	struct perf_output_handle handle = {};

	if (event->attr.config & refused_config) {
		if (perf_aux_output_begin(&handle, event)) {
			perf_aux_output_flag(&handle, PERF_AUX_FLAG_TRUNCATED);
			perf_aux_output_end(&handle, 0);
		}
		event->hw.state = PERF_HES_STOPPED;
		return -EINVAL;
	}
	start(event, flags);
	return 0;
}

static void read_count(struct perf_event *event)
{
}

static int validate_filters(struct list_head *filters)
{
	return 0;
}

static void sync_filters(struct perf_event *event)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(ranges) / 2; i++) {
		ranges[2 * i] = event->addr_filter_ranges[i].start;
		ranges[2 * i + 1] = event->addr_filter_ranges[i].size;
	}
}

/* The sample's handle leads to the same ring as the unit's would. */
static long snapshot_aux(struct perf_event *event, struct perf_output_handle *handle,
			 unsigned long size)
{
	long (*copy)(struct perf_output_handle *, struct perf_output_handle *, unsigned long,
		     unsigned long) = (void *)copy_aux;
	struct area *area = perf_get_aux(handle);

	return copy(handle, handle, area->head - size, area->head);
}

/* Puts the time in place of "NOW-TSC", a PT timestamp, and of "NOW-CNTV", one of SPE. */
static void stamp(u8 *bytes, size_t size)
{
	u64 now = get_cycles();
	size_t at;

	for (at = 0; at + 8 <= size; at++) {
		if (bytes[at] != 'N')
			continue;
		if (!memcmp(bytes + at, "NOW-TSC", 7))
			memcpy(bytes + at, &now, 7);
		else if (!memcmp(bytes + at, "NOW-CNTV", 8))
			memcpy(bytes + at, &now, 8);
	}
}

static ssize_t feed(u8 *bytes, size_t size, bool drops)
{
	struct perf_event *event = this_cpu_read(running);
	struct perf_output_handle handle = {};
	struct area *area = event ? perf_aux_output_begin(&handle, event) : NULL;
	size_t i;

	if (!area)
		return -EAGAIN;
	if (!area->overwrites && size >= handle.size) {
		size = drops ? handle.size : 0;
		if (drops)
			perf_aux_output_flag(&handle, PERF_AUX_FLAG_TRUNCATED);
	}
	stamp(bytes, size);
	for (i = 0; i < size; i++) {
		unsigned long at = (handle.head + i) % area->size;

		((u8 *)area->pages[at / PAGE_SIZE])[at % PAGE_SIZE] = bytes[i];
	}
	area->head = handle.head + size;
	if (area->overwrites)
		handle.head = head_wraps ? area->head % area->size : area->head;
	perf_aux_output_end(&handle, size);
	return size ? size : -EAGAIN;
}

static ssize_t write_feed(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	u8 *bytes = size <= LARGEST_WRITE ? memdup_user(from, size) : ERR_PTR(-EINVAL);
	ssize_t result;

	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	local_irq_disable();
	result = feed(bytes, size, file->f_flags & O_NONBLOCK);
	local_irq_enable();
	kfree(bytes);
	return result;
}

static const struct file_operations operations = { .owner = THIS_MODULE, .write = write_feed };

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "aux_feed",
	.fops = &operations,
	.mode = 0666,
};

static struct pmu feed_pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
	.task_ctx_nr = perf_sw_context,
	.nr_addr_filters = ARRAY_SIZE(ranges) / 2,
	.event_init = event_init,
	.add = add,
	.del = stop,
	.start = start,
	.stop = stop,
	.read = read_count,
	.setup_aux = setup_aux,
	.free_aux = free_aux,
	.snapshot_aux = snapshot_aux,
	.addr_filters_validate = validate_filters,
	.addr_filters_sync = sync_filters,
};

static int __init feed_init(void)
{
	int status = misc_register(&device);

	if (!status && (status = perf_pmu_register(&feed_pmu, name, -1)))
		misc_deregister(&device);
	return status;
}

static void __exit feed_exit(void)
{
	perf_pmu_unregister(&feed_pmu);
	misc_deregister(&device);
}

module_init(feed_init);
module_exit(feed_exit);
MODULE_DESCRIPTION("A trace unit that is fed from user space");
MODULE_LICENSE("Dual MIT/GPL");
