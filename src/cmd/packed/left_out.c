/* Stands in for this folder in a build whose code is not packed. */
#include "cmd/packed/packed.h"

int packed_run_info(void *settings, const struct operands *operands, struct error *err)
{
	return info_run(settings, operands, err);
}
