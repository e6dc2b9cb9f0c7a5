// SPDX-License-Identifier: GPL-2.0
/* The test channel of channel.h, for scripts and for people in the guest. */
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "channel.h"
#include "types.h"

enum { CPU, L3, RMID, HELP };

static const char *const stats[CHANNEL_NR_STATS] = {
	[CHANNEL_PQR_WRITES] = "pqr-writes",
	[CHANNEL_PQR_READS] = "pqr-reads",
	[CHANNEL_EVTSEL_WRITES] = "evtsel-writes",
	[CHANNEL_EVTSEL_READS] = "evtsel-reads",
	[CHANNEL_CTR_READS] = "ctr-reads",
	[CHANNEL_IPIS_SENT] = "ipis-sent",
	[CHANNEL_IPIS_RECEIVED] = "ipis-received",
	[CHANNEL_FETCHED_KIB] = "fetched-kib",
};

static const char *const events[] = {
	[CHANNEL_OCCUPANCY] = "occupancy",
	[CHANNEL_TOTAL] = "total",
	[CHANNEL_LOCAL] = "local",
};

/* In the order of their bits */
static const char *const traits[] = { "real-l2", "whole-line-writes", "sampled-counts" };

static const struct command {
	const char *name;
	const char *value;	/* NULL: takes none */
	bool prints;
	const char *help;
} commands[CHANNEL_NR_OPS] = {
	[CHANNEL_STAT] = { "stat", "STAT", true, "how often it has happened" },
	[CHANNEL_PQR] = { "pqr", NULL, true, "the value of PQR_ASSOC" },
	[CHANNEL_MBA] = { "mba", NULL, true, "Intel's MBA delay, in percent" },
	[CHANNEL_FLUSH] = { "flush", NULL, false, "drop every line" },
	[CHANNEL_POOL_USED] = { "pool-used", NULL, true, "AMD's bandwidth counters in use" },
	[CHANNEL_POOL_LOST] = { "pool-lost", NULL, true, "how often one was taken away" },
	[CHANNEL_MEMORY] = { "memory", NULL, true, "the bytes moved to and from memory" },
	[CHANNEL_HELD] = { "held", "RANGE", true, "how many of its bytes are in the L3" },
	[CHANNEL_CACHED] = { "cached", "RANGE", true, "the same, with those in the L2s" },
	[CHANNEL_PEEK] = { "peek", "EVENT", true, "the raw count" },
	[CHANNEL_ERROR] = { "error", "1|0", false, "force the Error bit, or stop" },
	[CHANNEL_UNAVAILABLE] = { "unavailable", "1|0", false, "force Unavailable, or stop" },
	[CHANNEL_LOSE] = { "lose", NULL, false, "take AMD's bandwidth counter away" },
	[CHANNEL_ADVANCE] = { "advance", "N", false, "add N counts of bandwidth" },
	[CHANNEL_PRESET] = { "preset", "N", false, "put bandwidth N counts short of a wrap" },
	[CHANNEL_AMPLIFY] = { "amplify", "N", false, "count all later traffic N times" },
	[CHANNEL_TRAITS] = { "traits", NULL, true, "which of the model's options are on" },
};

static int print_help(FILE *out)
{
	fputs("usage: rdt-channel COMMAND [--cpu N | --l3 N] [--rmid N] [VALUE]\n"
	      "An option that is left out means all of them; results are then summed.\n", out);

	for (int op = 0; op < CHANNEL_NR_OPS; op++) {
		if (op == CHANNEL_STAT)
			fputs("\nWith --cpu:\n", out);
		else if (op == CHANNEL_FLUSH)
			fputs("With --l3:\n", out);
		else if (op == CHANNEL_PEEK)
			fputs("With --l3 and --rmid:\n", out);
		else if (op == CHANNEL_TRAITS)
			fputs("With no option:\n", out);
		fprintf(out, "  %-11s %-6s %s\n", commands[op].name, commands[op].value ?: "",
			commands[op].help);
	}

	fputs("\nRANGE: ADDRESS+SIZE, in bytes of physical memory", out);
	fputs("\nEVENT: occupancy total local\nSTAT:", out);
	for (int i = 0; i < CHANNEL_NR_STATS; i++)
		fprintf(out, " %s", stats[i]);
	fputc('\n', out);
	return out == stderr ? 2 : 0;
}

static u64 parse_number(const char *text, u64 max)
{
	char *end;
	u64 value;

	errno = 0;
	value = strtoul(text, &end, 0);
	if (!isdigit((u8)*text) || *end || errno || value > max)
		errx(2, "'%s' is not a number from 0 to %lu", text, max);
	return value;
}

static u64 parse_name(const char *text, const char *const *names, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		if (names[i] && !strcmp(text, names[i]))
			return i;
	errx(2, "unknown name '%s'; see --help", text);
}

static u64 parse_range(char *text)
{
	char *addr = strsep(&text, "+");

	if (!text)
		errx(2, "'%s' is not ADDRESS+SIZE", addr);
	return channel_range(parse_number(addr, ~0U), parse_number(text, ~0U));
}

static u64 parse_value(enum channel_op op, char *text)
{
	if (op == CHANNEL_HELD || op == CHANNEL_CACHED)
		return parse_range(text);
	if (op == CHANNEL_STAT)
		return parse_name(text, stats, ARRAY_SIZE(stats));
	if (op == CHANNEL_PEEK)
		return parse_name(text, events, ARRAY_SIZE(events));
	return parse_number(text, ~0UL);
}

static enum channel_op parse_command(const char *text)
{
	for (int op = 0; op < CHANNEL_NR_OPS; op++)
		if (!strcmp(text, commands[op].name))
			return op;
	errx(2, "unknown command '%s'; see --help", text);
}

static bool takes_option(enum channel_op op, int option)
{
	if (op == CHANNEL_TRAITS)
		return false;
	if (op < CHANNEL_FLUSH)
		return option == CPU;
	return option == L3 || (option == RMID && op >= CHANNEL_PEEK);
}

static void print_traits(long bits)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(traits); i++)
		if (bits & BIT(i))
			puts(traits[i]);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		[CPU] = { "cpu", required_argument, NULL, CPU },
		[L3] = { "l3", required_argument, NULL, L3 },
		[RMID] = { "rmid", required_argument, NULL, RMID },
		[HELP] = { "help", no_argument, NULL, HELP },
		{}
	};
	u16 ids[] = { [CPU] = CHANNEL_ALL, [L3] = CHANNEL_ALL, [RMID] = CHANNEL_ALL };
	enum channel_op op;
	int option, unit;
	long result;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option >= HELP)
			return print_help(option == HELP ? stdout : stderr);
		ids[option] = parse_number(optarg, CHANNEL_ALL - 1);
	}
	if (optind == argc)
		return print_help(stderr);

	op = parse_command(argv[optind++]);
	if (argc - optind != !!commands[op].value)
		errx(2, "%s takes %s", commands[op].name, commands[op].value ?: "no value");

	unit = op < CHANNEL_FLUSH ? CPU : L3;
	for (option = CPU; option <= RMID; option++)
		if (ids[option] != CHANNEL_ALL && !takes_option(op, option))
			errx(2, "%s takes no --%s", commands[op].name, options[option].name);

	result = channel(op, ids[unit], ids[RMID],
			 commands[op].value ? parse_value(op, argv[optind]) : 0);
	if (result == -ENODEV)
		errx(1, "this works only in the guest of scripts/vm");
	if (result < 0)
		errx(1, "%s: %s", commands[op].name, strerror(-result));
	if (op == CHANNEL_TRAITS)
		print_traits(result);
	else if (commands[op].prints)
		printf("%ld\n", result);
	return 0;
}
