// The order of input sections for gold: a pattern on each line.
#include "formats/format.h"

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	rk_each (sections, &profile->order.sections) {
		rk_each (section, sections) {
			for (const char *c = *section; *c; c++)
				fprintf(to->stream, strchr("*?[", *c) ? "[%c]" : "%c", *c);
			fputc('\n', to->stream);
		}
	}
	// gold puts the sections that are not listed first.
	fputs(".text*\n", to->stream);
	return NULL;
}

const struct rk_file_format rk_gold_order = {"gold-order", "a section order",
					     "for gold --section-ordering-file",
					     RK_MODEL_FUNCTION_ORDER, .write = write_profile};
