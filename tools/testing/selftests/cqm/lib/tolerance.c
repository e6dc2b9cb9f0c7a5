// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "tolerance.h"
#include "util.h"

int tolerance(void)
{
	const char *text = getenv("CQM_TOLERANCE") ?: "5";
	char *end;
	long percent = strtol(text, &end, 10);

	if (*end || percent < 1 || percent > 49)
		die("CQM_TOLERANCE is '%s', not a percentage from 1 to 49", text);
	return percent;
}

int64_t margin(int64_t bytes)
{
	return bytes * tolerance() / 100;
}

bool within(int64_t value, int64_t expected, int64_t scale)
{
	return value >= 0 && llabs(value - expected) <= margin(scale);
}
