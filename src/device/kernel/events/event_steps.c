#include "device/kernel/events/event_steps.h"

#include <errno.h>

#include "arch/arch.h"

#define TAKES(step) (steps & (1U << (step)))

static void drop_kernel_features(struct perf_event_attr *attr, uint32_t steps)
{
	if (TAKES(STEP_LOST_COUNT))
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	if (TAKES(STEP_BUILD_ID))
		attr->build_id = 0;
	if (TAKES(STEP_WEIGHT_STRUCT) && (attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT))
		attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
	if (TAKES(STEP_TEXT_POKE))
		attr->text_poke = 0;
	if (TAKES(STEP_CGROUP)) {
		attr->cgroup = 0;
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
	}
	if (TAKES(STEP_BRANCH_INDEX))
		attr->branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
	if (TAKES(STEP_KSYMBOL))
		attr->ksymbol = attr->bpf_event = 0;
	if (TAKES(STEP_MAX_STACK))
		attr->sample_max_stack = 0;
	if (TAKES(STEP_CONTEXT_SWITCH))
		attr->context_switch = 0;
	if (TAKES(STEP_CLOCK)) {
		attr->use_clockid = 0;
		attr->clockid = 0;
	}
}

static void drop_pmu_features(struct perf_event_attr *attr, uint32_t steps, uint32_t settings)
{
	unsigned precision = TAKES(STEP_PRECISE_0)   ? 0
			     : TAKES(STEP_PRECISE_1) ? 1
			     : TAKES(STEP_PRECISE_2) ? 2
						     : 3;

	/* Before 6.6 an Arm kernel finds the PMU by the CPU that the event is opened on. */
	if (TAKES(STEP_PMU_IN_CONFIG) &&
	    (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
		attr->config &= PERF_HW_EVENT_MASK;
	if (TAKES(STEP_EXCLUDE_GUEST) && !(settings & SET_GUEST))
		attr->exclude_guest = 0;
	if (attr->precise_ip > precision)
		attr->precise_ip = precision & 3;
	if (TAKES(STEP_EXCLUDE_MODES)) {
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
		attr->exclude_idle = attr->exclude_host = attr->exclude_guest = 0;
	}
}

union event_attr event_steps_apply(const struct event_opener *opener, const struct event_spec *spec,
				   uint32_t steps)
{
	union event_attr out = { .words = { 0 } };
	struct perf_event_attr *attr = &out.attr;

	memcpy(&out, spec->attr_words, sizeof(spec->attr_words));
	if (!attr->size)
		attr->size = PERF_ATTR_SIZE_VER7;
	if (TAKES(STEP_FREQUENCY) && attr->freq) {
		int64_t most = event_setting(opener, "max_sample_rate");

		if (most > 0)
			attr->sample_freq = min_u64(attr->sample_freq, (uint64_t)most);
	}
	while (TAKES(STEP_ATTR_SIZE) && attr->size > PERF_ATTR_SIZE_VER5 &&
	       !out.words[attr->size / 8 - 1])
		attr->size -= 8;
	if (TAKES(STEP_USER_ONLY) && !(spec->settings & SET_PRIVILEGE) && !attr->exclude_kernel)
		attr->exclude_kernel = attr->exclude_hv = 1;
	/*
	 * Newer kernels want the right to sample them for their frames, even where there are none.
	 */
	if (attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		attr->exclude_callchain_kernel = 1;
	/* A frame pointer chain can do without registers, unless the user has named others. */
	if (TAKES(STEP_CHAIN_DUMP) && spec->call_graph == CALL_GRAPH_FP &&
	    attr->sample_regs_user == arch_native->chain_registers) {
		attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr->sample_regs_user = attr->sample_stack_user = 0;
	}
	drop_kernel_features(attr, steps);
	drop_pmu_features(attr, steps, spec->settings);
	return out;
}

bool event_step_answers(enum event_step step, int number)
{
	switch (step) {
	case STEP_ATTR_SIZE:
		return number == E2BIG;
	case STEP_CHAIN_DUMP:
		return number == ENOSYS;
	case STEP_USER_ONLY:
		return number == EACCES || number == EPERM;
	case STEP_MAX_STACK:
		return number == EINVAL || number == EOVERFLOW;
	case STEP_PMU_IN_CONFIG:
	case STEP_PRECISE_2:
	case STEP_PRECISE_1:
	case STEP_PRECISE_0:
		return number == EINVAL || number == EOPNOTSUPP || number == ENOENT;
	case STEP_EXCLUDE_GUEST:
	case STEP_EXCLUDE_MODES:
		return number == EINVAL || number == EOPNOTSUPP;
	default:
		return number == EINVAL;
	}
}
