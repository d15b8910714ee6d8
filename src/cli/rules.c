#include "cli/rules.h"

#include <math.h>
#include <stdlib.h>

#define DEFAULT_TIMEOUT 600 // seconds

static char **command;

void cli_parse_with_command(struct cli_args *args, int argc, char **argv)
{
	int own = 1;
	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	cli_parse(args, own, argv);
	if (own + 1 >= argc)
		cli_usage_error(args, "expected -- and then a command that runs the program");
	command = argv + own + 1;
}

// The value of a flag that was given, which may be followed by its unit.
static double number_above(const struct cli_args *args, enum cli_flag flag, double least,
			   const char *unit, const char *demand)
{
	const char *text = cli_value(args, flag);
	char *end;
	double number = strtod(text, &end);
	if (end == text || !(number > least) || isinf(number) || (*end && strcmp(end, unit) != 0))
		cli_usage_error(args, "%s, not '%s'", demand, text);
	return number;
}

struct rk_rules cli_rules(const struct cli_args *args)
{
	struct rk_rules rules = {
		.command = (const char *const *)command,
		.checked = cli_value(args, FLAG_IGNORE_OUTPUT) ? RK_CHECK_NEITHER : RK_CHECK_BOTH,
		.replays_input = true,
		.timeout = DEFAULT_TIMEOUT,
		.simulates = cli_value(args, FLAG_SIMULATE),
		.avoids_namespace = cli_value(args, FLAG_NO_NAMESPACE),
		.progress = args->pool.progress,
	};
	if (cli_value(args, FLAG_TIMEOUT))
		rules.timeout = number_above(args, FLAG_TIMEOUT, 0, "s",
					     "--timeout takes a number of seconds above 0");
	if (cli_value(args, FLAG_TIMING_BUDGET))
		rules.budget = number_above(args, FLAG_TIMING_BUDGET, 0, "s",
					    "--budget takes a number of seconds above 0");
	if (cli_value(args, FLAG_MIN_SPEEDUP))
		rules.least_speedup =
			1 + number_above(args, FLAG_MIN_SPEEDUP, -100, "%",
					 "--min-speedup takes a percentage, such as 2 or -0.5") /
				    100;
	return rules;
}

void cli_report_missed_speedup(const struct cli_args *args, const struct rk_rules *rules,
			       const struct rk_comparison *comparison)
{
	if (!comparison->difference && !rk_comparison_passes(comparison, rules))
		fprintf(stderr, "rekindle %s: the speedup is not surely %g%% or more\n",
			args->command->name, 100 * (rules->least_speedup - 1));
}
