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

#define KEY(name, key)	{ " " name "=", sizeof(name) + 1, key }

/* In the kernel's order, so that the next one is tried first */
static const struct key {
	const char *text;
	size_t len;
	int key;
} keys[NR_KEYS] = {
	KEY("llc_occupancy", KEY_LLC),
	KEY("total_bytes", KEY_TOTAL),
	KEY("local_bytes", KEY_LOCAL),
	KEY("llc_occupancy_min", EVENT_LLC_MIN),
	KEY("llc_occupancy_max", EVENT_LLC_MAX),
	KEY("total_bytes_min", EVENT_TOTAL_MIN),
	KEY("total_bytes_max", EVENT_TOTAL_MAX),
	KEY("total_bytes_estimate", EVENT_TOTAL),
	KEY("local_bytes_estimate", EVENT_LOCAL),
	KEY("losses", KEY_LOSSES),
};

/* An L3 with no line has not been online yet, and holds nothing. */
static struct reading without_line(enum fault fault)
{
	struct reading reading = { .missing = fault };

	if (fault)
		return reading;
	reading.present = ~0U << NR_EVENTS;
	for (int event = 0; event < NR_EVENTS; event++)
		reading.present |= pmu.has[event] << event;
	return reading;
}

static struct reading *reading_for(int l3)
{
	while (nr_readings <= l3)
		append(readings, nr_readings) = without_line(FAULT_NONE);
	return &readings[l3];
}

static const char *parse_number(const char *text, s64 *number)
{
	s64 value = 0;

	for (u64 digit; (digit = (u64)*text - '0') < 10; text++)
		value = 10 * value + digit;
	*number = value;
	return text;
}

/* Three words cover a key of 8 to 24 bytes, for a tenth of what strncmp() costs. */
static inline bool is_key(const char *text, const struct key *key)
{
	size_t last = key->len - 8;

	return !memcmp(text, key->text, 8) && !memcmp(text + last, key->text + last, 8) &&
	       !memcmp(text + last / 2, key->text + last / 2, 8);
}

/* The key at @text, looked for from @guess on, or NULL for one that is newer than we are */
static const struct key *key_at(const char *text, const struct key *guess)
{
	for (int tried = 0; tried < NR_KEYS; tried++, guess++) {
		if (guess == keys + NR_KEYS)
			guess = keys;
		if (is_key(text, guess))
			return guess;
	}
	return NULL;
}

/* Returns the start of the next line. */
static const char *parse_line(const char *text)
{
	const struct key *next = keys;
	struct reading *reading;
	s64 number;

	text = parse_number(text + strlen("L3_"), &number);
	reading = reading_for(pmu_l3_index(number));
	/* The kernel leaves out a key whose value would be wrong. */
	*reading = (struct reading){ .missing = FAULT_HARDWARE };

	while (*text == ' ') {
		const struct key *key = key_at(text, next);

		if (!key) {
			text += 1 + strcspn(text + 1, "\n ");
			continue;
		}
		text = parse_number(text + key->len, &reading->value[key->key]);
		reading->present |= 1U << key->key;
		next = key + 1;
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
	if (fault == FAULT_GAVE_WAY && !files_exist(cgroup))
		fault = FAULT_GONE;
	cgroup->gone = fault == FAULT_GONE;
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
		*reading_for(l3) = without_line(fault);
	while (text && *text == 'L')
		text = parse_line(text);
	return readings;
}
