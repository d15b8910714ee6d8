// Runs the statements on standard input, one a line.
#include <stdio.h>
#include <stdlib.h>

#include "tally.h"

int main(void)
{
	char *line = NULL;
	size_t capacity = 0;
	while (getline(&line, &capacity, stdin) > 0) {
		if (line[0] == '\n')
			continue;
		struct statement statement;
		parse(line, &statement);
		execute(&statement);
		scratch_reset();
	}
	free(line);
	return 0;
}
