// SPDX-License-Identifier: GPL-2.0
/*
 * The file has a line such as "L3_00 total_bytes=9216 llc_occupancy_min=0" for each
 * L3. It is parsed for every cgroup at each refresh, and sscanf() would cost more
 * than the read.
 */
#include <errno.h>
#include <string.h>

#include "files.h"
#include "reading.h"

static struct reading *readings;
static int nr_readings;

static struct reading all_faulty(enum fault fault)
{
	struct reading reading = {};

	for (int event = 0; event < NR_EVENTS; event++)
		reading.fault[event] = pmu.has[event] ? fault : FAULT_NO_EVENT;
	return reading;
}

static struct reading *reading_for(int l3)
{
	while (nr_readings <= l3)
		append(readings, nr_readings) = all_faulty(FAULT_NONE);
	return &readings[l3];
}

static const char *parse_number(const char *text, s64 *number)
{
	s64 value = 0;

	while (*text >= '0' && *text <= '9')
		value = 10 * value + *text++ - '0';
	*number = value;
	return text;
}

/* NR_EVENTS for a key that we have no use for */
static enum event event_named(const char *key, size_t len)
{
	static size_t lens[NR_EVENTS];
	enum event event;

	if (!lens[0])
		for (event = 0; event < NR_EVENTS; event++)
			lens[event] = strlen(event_names[event]);
	for (event = 0; event < NR_EVENTS; event++)
		if (len == lens[event] && !memcmp(key, event_names[event], len))
			break;
	return event;
}

/* Returns the start of the next line. */
static const char *parse_line(const char *text)
{
	struct reading *reading;
	s64 number;

	text = parse_number(text + strlen("L3_"), &number);
	reading = reading_for(pmu_l3_index(number));
	/* The kernel leaves out a key whose value would be wrong. */
	*reading = all_faulty(FAULT_HARDWARE);

	while (*text == ' ') {
		const char *key = text + 1, *end = strchrnul(key, '=');
		enum event event = event_named(key, end - key);

		text = parse_number(end + !!*end, &number);
		if (event < NR_EVENTS) {
			reading->value[event] = number;
			reading->fault[event] = FAULT_NONE;
		}
	}
	while (*text && *text++ != '\n')
		;
	return text;
}

const struct reading *readings_of(struct cgroup *cgroup)
{
	const char *text = files_read_stat(cgroup);
	enum fault fault = text ? FAULT_NONE : fault_from_errno(errno);

	if (!text && errno == ENOENT && files_exist(cgroup))
		fault = FAULT_NO_CONTROLLER;
	cgroup->gone = fault == FAULT_GONE;
	/* An L3 with no line has not been online yet, and holds nothing. */
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
		*reading_for(l3) = all_faulty(fault);
	while (text && *text == 'L')
		text = parse_line(text);
	return readings;
}
