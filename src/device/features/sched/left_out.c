/* Stands in for this folder in a build without it. */
#include "device/features/sched/sched.h"

FEATURE_LEFT_OUT(sched, LEFT_OUT_OPTION("sched", 0));

int sched_set_trigger(struct sched_settings *settings, const char *time, struct error *err)
{
	return refuse(settings, time, err);
}
