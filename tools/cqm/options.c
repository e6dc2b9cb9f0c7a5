// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "columns.h"
#include "options.h"
#include "runtimes.h"

#define refuse(...)	die_with(EXIT_USAGE, __VA_ARGS__)

static const char usage[] =
	"Usage: cqmtop [OPTION]... [CGROUP]\n"
	"Show who fills the L3 cache and who uses the memory bandwidth: each pod,\n"
	"container, VM, job and service, or those under CGROUP. ? lists the keys.\n"
	"\n"
	"  -d, --delay SECONDS    between refreshes (default: 1)\n"
	"  -n, --count COUNT      stop after this many refreshes\n"
	"  -t, --tree             show a tree of cgroups, each with its descendants\n"
	"      --flat             show every cgroup, each with its own tasks\n"
	"  -s, --sort COLUMN      llc, share, total (default), remote, history, cpu,\n"
	"                         name, command or resctrl\n"
	"  -r, --reverse          reverse the order\n"
	"  -f, --filter PATTERN   only the rows with a name that contains this pattern\n"
	"  -l, --l3 ID            only this L3\n"
	"      --depth LEVELS     only this many levels below CGROUP\n"
	"  -b, --batch            print a plain table, as when output is not a terminal\n"
	"  -j, --json             print one JSON object for each refresh\n"
	"      --prometheus FILE  rewrite FILE at each refresh, for node_exporter\n"
	"      --listen ADDRESS   serve /metrics on [HOST:]PORT (default host: loopback)\n"
	"      --record FILE      keep the last hours in FILE and FILE.1\n"
	"      --record-size SIZE of the two together (default: 200M)\n"
	"      --replay FILE      show a file that --record or --json wrote\n"
	"      --host-root DIR    find the host's /var and resctrl under DIR\n"
	"  -V, --version          print the version\n"
	"  -h, --help             print this text\n";

enum {
	OPTION_DEPTH = 256, OPTION_FLAT, OPTION_PROMETHEUS, OPTION_LISTEN, OPTION_RECORD,
	OPTION_RECORD_SIZE, OPTION_REPLAY, OPTION_HOST_ROOT,
};

static const struct option long_options[] = {
	{ "delay",	required_argument,	NULL, 'd' },
	{ "count",	required_argument,	NULL, 'n' },
	{ "tree",	no_argument,		NULL, 't' },
	{ "sort",	required_argument,	NULL, 's' },
	{ "reverse",	no_argument,		NULL, 'r' },
	{ "filter",	required_argument,	NULL, 'f' },
	{ "l3",		required_argument,	NULL, 'l' },
	{ "depth",	required_argument,	NULL, OPTION_DEPTH },
	{ "batch",	no_argument,		NULL, 'b' },
	{ "json",	no_argument,		NULL, 'j' },
	{ "prometheus",	required_argument,	NULL, OPTION_PROMETHEUS },
	{ "flat",	no_argument,		NULL, OPTION_FLAT },
	{ "listen",	required_argument,	NULL, OPTION_LISTEN },
	{ "record",	required_argument,	NULL, OPTION_RECORD },
	{ "record-size", required_argument,	NULL, OPTION_RECORD_SIZE },
	{ "replay",	required_argument,	NULL, OPTION_REPLAY },
	{ "host-root",	required_argument,	NULL, OPTION_HOST_ROOT },
	{ "version",	no_argument,		NULL, 'V' },
	{ "help",	no_argument,		NULL, 'h' },
	{}
};

static int parse_integer(const char *what, const char *text, int least)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < least || value > INT_MAX)
		refuse("'%s' is no %s; give a whole number from %d up", text, what, least);
	return value;
}

static s64 parse_delay(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (end == text || *end || !(seconds >= 0.01 && seconds <= 86400))
		refuse("'%s' is no delay; give seconds from 0.01 to 86400", text);
	return seconds * NSEC_PER_SEC;
}

/* Powers of 1000, as on a disk's label */
static s64 parse_size(const char *text)
{
	static const char units[] = "KMGT";
	char *end;
	double size = strtod(text, &end);
	const char *unit;

	end += *end == ' ';
	unit = *end ? strchr(units, toupper(*end)) : NULL;
	for (const char *step = units; unit && step <= unit; step++)
		size *= 1000;
	end += !!unit;
	end += toupper(*end) == 'B';
	if (*end || !(size >= 1e4 && size <= 1e15))
		refuse("'%s' is no size; give one such as 200M, from 10K up", text);
	return size;
}

static const char *parse_root(char *text)
{
	struct stat info;

	if (stat(text, &info) || !S_ISDIR(info.st_mode))
		refuse("'%s' is no directory; give --host-root the host's /", text);
	while (ends_with(text, "/"))
		text[strlen(text) - 1] = '\0';
	return text;
}

static enum column parse_column(const char *text)
{
	char keys[128] = "", *end = keys;

	for (int column = 0; column < NR_COLUMNS; column++) {
		if (!columns[column].key)
			continue;
		if (!strcasecmp(text, columns[column].key) ||
		    !strcasecmp(text, columns[column].heading))
			return column;
		end += sprintf(end, " %s", columns[column].key);
	}
	refuse("'%s' is no column; sort by one of:%s", text, keys);
}

static bool has_screen(void)
{
	const char *type = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && *type &&
	       strcmp(type, "dumb");
}

static void take_option(struct options *options, int option, const char *word)
{
	struct view *view = &options->view;

	switch (option) {
	case 'd':
		options->delay = parse_delay(optarg);
		break;
	case 'n':
		options->count = parse_integer("count", optarg, 1);
		break;
	case 't':
		view->scope = WITH_DESCENDANTS;
		break;
	case OPTION_FLAT:
		view->scope = OWN_TASKS;
		break;
	case 's':
		view->sort = parse_column(optarg);
		options->sort_given = true;
		break;
	case 'r':
		view->reverse = true;
		break;
	case 'f':
		if (strlen(optarg) >= sizeof(view->filter))
			refuse("the filter is too long; give under %zu bytes",
			       sizeof(view->filter));
		stpcpy(view->filter, optarg);
		break;
	case 'l':
		options->l3_id = parse_integer("L3 id", optarg, 0);
		break;
	case OPTION_DEPTH:
		options->depth = parse_integer("depth", optarg, 0);
		break;
	case 'b':
		options->format = options->format ?: FORMAT_TABLE;
		break;
	case 'j':
		options->format = FORMAT_JSON;
		break;
	case OPTION_PROMETHEUS:
		options->prometheus = optarg;
		break;
	case OPTION_LISTEN:
		options->listen = optarg;
		break;
	case OPTION_RECORD:
		options->record = optarg;
		break;
	case OPTION_RECORD_SIZE:
		options->record_size = parse_size(optarg);
		break;
	case OPTION_REPLAY:
		options->replay = optarg;
		break;
	case OPTION_HOST_ROOT:
		host_root = parse_root(copy_of(optarg));
		break;
	case 'V':
		puts("cqmtop " VERSION);
		flush_stdout();
		exit(0);
	case 'h':
		fputs(usage, stdout);
		flush_stdout();
		exit(0);
	case ':':
		refuse("%s needs a value; see cqmtop --help", word);
	default:
		if (optopt && strncmp(word, "--", 2))
			refuse("-%c is no option; see cqmtop --help", optopt);
		refuse("%s is no option; see cqmtop --help", word);
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	bool exports;
	int option;

	*options = (struct options){
		.delay = NSEC_PER_SEC, .depth = INT_MAX, .l3_id = ALL_L3S, .record_size = 200e6,
		.view = { .sort = COLUMN_TOTAL, .l3 = ALL_L3S },
	};
	while ((option = getopt_long(argc, argv, ":d:n:ts:rf:l:bjVh", long_options, NULL)) != -1)
		take_option(options, option, argv[optind - 1]);

	if (argc - optind > 1)
		refuse("'%s' is a second cgroup; name their parent, and use --filter",
		       argv[optind + 1]);
	if (optind < argc)
		options->cgroup = argv[optind];
	if (options->cgroup && !*options->cgroup)
		refuse("the cgroup's name is empty; leave it out to watch them all");
	exports = options->prometheus || options->listen || options->record;
	if (options->replay && exports)
		refuse("a replay cannot be exported or recorded; leave out --replay");
	if (options->replay && (options->cgroup || options->depth != INT_MAX))
		refuse("a replay shows the cgroups that were recorded; choose some with --filter");
	if (!options->format && !exports)
		options->format = has_screen() ? FORMAT_SCREEN : FORMAT_TABLE;
}

void options_fit_to_pmu(struct options *options)
{
	if (!options->sort_given && !pmu.has[EVENT_TOTAL])
		options->view.sort = COLUMN_LLC;

	for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
		if (pmu.l3s[l3].id == options->l3_id)
			options->view.l3 = l3;
	if (options->l3_id != ALL_L3S && options->view.l3 == ALL_L3S)
		refuse("there is no L3 %d; %s lists them", options->l3_id,
		       options->replay ? "each line of the recording" : PMU_DIR "/status");
}
