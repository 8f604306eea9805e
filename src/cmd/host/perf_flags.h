/*
 * The flags of perf's `report`, `annotate`, `diff` and `script` that change nothing here, or that
 * are refused with what does their job. All are hidden, and none has a setting.
 */
#ifndef CMD_HOST_PERF_FLAGS_H
#define CMD_HOST_PERF_FLAGS_H

#include "base/options.h"

extern const struct option_spec perf_common_flags[];
extern const struct option_spec perf_report_flags[];
extern const struct option_spec perf_annotate_flags[];
extern const struct option_spec perf_diff_flags[]; /* before the filters, whose -c is another */
extern const struct option_spec perf_script_flags[];

#endif
