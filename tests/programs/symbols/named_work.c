/* Spends a moment in the function that -DWORK=NAME names. */
#include "spin.h"

#ifndef WORK
#define WORK work
#endif

static KEEP int WORK(void)
{
	spin(30 + sizeof(__func__));
	return 0;
}

int main(void)
{
	return WORK();
}
