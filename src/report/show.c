#include "report/show.h"

#include "binary/name.h"
#include "model/modules.h"
#include "report/counted.h"
#include "report/lines.h"
#include "report/modules.h"
#include "report/values/views.h"
#include "report/words.h"

#include <inttypes.h>

static const char *printable(struct rk_arena *arena, const char *text)
{
	return rk_printable(arena, rk_str(text));
}

static const char *kind_of(const struct rk_digest *digest)
{
	return digest->lines						? "lines"
	       : digest->counters					? "counters"
	       : digest->snapshot					? "blocks"
	       : digest->records->samples				? "samples"
	       : digest->records->list.len || digest->records->runs.len ? "branches"
									: "memory";
}

static const char *full_name(struct rk_arena *arena, const struct rk_digest *digest,
			     const struct rk_digest_function *function)
{
	return digest->records ? digest->records->names.text.data[function->id]
			       : rk_function_profile_name(arena, function->name, function->ordinal);
}

const char *rk_show_name(struct rk_arena *arena, const struct rk_digest *digest,
			 const struct rk_digest_function *function)
{
	return rk_format(
		arena, "%s%s", rk_display_name(arena, function->name),
		printable(arena, full_name(arena, digest, function) + strlen(function->name)));
}

static const char *location_text(struct rk_arena *arena, const struct rk_records *records,
				 const struct rk_location *location)
{
	const char *name = printable(arena, records->names.text.data[location->name]);
	uint32_t high = rk_high(location->offset), low = rk_low(location->offset);
	if (!location->is_symbol)
		return location->offset ? rk_format(arena, "%s+0x%" PRIx64, name, location->offset)
					: name;
	if (records->placing == RK_AT_BLOCK_NUMBERS)
		return rk_format(arena, "%s block %u+0x%x", name, high, low);
	if (records->placing == RK_AT_BLOCKS && high)
		return rk_format(arena, "%s+0x%x and %u blocks on", name, low, high);
	return rk_format(arena, "%s+0x%" PRIx64, name, location->offset);
}

struct rk_groups rk_show_groups(struct rk_arena *arena, const struct rk_digest *digest)
{
	const struct rk_records *records = digest->records;
	if (!records)
		return (struct rk_groups){0};
	uint32_t *sources = rk_arena_ids(arena, records->list.len);
	for (uint32_t r = 0; r < records->list.len; r++)
		if (records->list.data[r].from.is_symbol)
			sources[r] = records->list.data[r].from.name;
	return rk_group_by(arena, sources, sizeof(*sources), records->list.len,
			   records->names.text.len);
}

static void report_modules(FILE *stream, const struct rk_digest *digest)
{
	RK_SCRATCH scratch = {0};
	rk_profiled_list modules = rk_records_modules(&scratch, digest->records);
	if (modules.len && *modules.data->name)
		fprintf(stream, "\n%7s %16s  %s\n", "share", "count", "module");
	rk_each (module, &modules)
		if (*modules.data->name)
			fprintf(stream, "%6.2f%% %16.0f  %s\n", 100 * module->count / digest->total,
				module->count,
				printable(&scratch, rk_profiled_words(&scratch, module)));
}

static double module_percent(const struct rk_showing *product, const struct rk_showing *module)
{
	return product->total > 0 ? 100 * module->digest.total / product->total : 0;
}

static void report_product(FILE *stream, const struct rk_showing *product)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "Modules           %u with counts\nInstructions run  %.0f\n",
		product->modules.len, product->total);
	rk_report_outside(stream, &product->outside);
	fprintf(stream, "\n%7s %16s %14s  %s\n", "share", "instructions", "functions", "module");
	rk_each (module, &product->modules)
		fprintf(stream, "%6.2f%% %16.0f %14u  %s\n", module_percent(product, *module),
			(*module)->digest.total, (*module)->digest.functions.len,
			printable(&scratch, (*module)->name));
}

bool rk_module_is_shown(const struct rk_showing *module)
{
	return !module->job->function || module->listed.len;
}

void rk_report_totals(FILE *stream, const struct rk_showing *showing)
{
	if (showing->modules.len) {
		report_product(stream, showing);
		return;
	}
	RK_SCRATCH scratch = {0};
	const struct rk_digest *digest = &showing->digest;
	const struct rk_records *records = digest->records;
	const struct rk_line_profile *lines = digest->lines;
	fprintf(stream, "Format            %s%s%s\n", showing->format,
		lines && lines->traits.compressed ? ", compressed" : "",
		lines && lines->traits.hashed ? ", MD5 names" : "");
	if (lines) {
		fprintf(stream,
			"Functions         %u\nInlined calls     %u\nLines             %u\nTotal "
			"count       %.0f\nLargest count     %" PRIu64 "\n",
			digest->functions.len, lines->instances.len - digest->functions.len,
			lines->lines.len, digest->total, digest->largest);
		return;
	}
	if (digest->counters) {
		const struct rk_counter_profile *counters = digest->counters;
		fprintf(stream,
			"Counted by        %s\nFunctions         %u of %u ran\nTotal count       "
			"%.0f\nLargest count     %" PRIu64 "\n",
			rk_counting_name(counters->compiler, counters->flags),
			digest->functions.len, counters->records.len, digest->total,
			digest->largest);
		if (counters->dropped)
			fprintf(stream, "Left out          %u context-sensitive records\n",
				counters->dropped);
		return;
	}
	if (!records) {
		const struct rk_snapshot *snapshot = digest->snapshot;
		fprintf(stream,
			"Binary            %s\nFit               %.1f%%\n"
			"Functions         %u of %u ran\n"
			"Blocks in those   %" PRIu64 " of %" PRIu64 " ran\n"
			"Instructions run  %.0f%s\nLargest count     %" PRIu64 "\n",
			printable(&scratch, snapshot->binary), snapshot->fit_percent,
			digest->functions.len, snapshot->num_functions, digest->num_hot_blocks,
			digest->num_blocks, digest->total,
			snapshot->sparse ? " (sampled, so only shares hold)" : "", digest->largest);
		return;
	}
	fprintf(stream, "Kind              %s\n", kind_of(digest));
	if (records->samples && records->event)
		fprintf(stream, "Event             %s\n", printable(&scratch, records->event));
	if (records->placing == RK_AT_ADDRESSES)
		fputs("Functions         not known without --binary BIN\n", stream);
	else
		fprintf(stream, "Functions         %u\n", digest->functions.len);
	fprintf(stream,
		"Records           %u\nTotal count       %.0f\nLargest count     %" PRIu64 "\n",
		records->list.len, digest->total, digest->largest);
	if (digest->mispredicts > 0)
		fprintf(stream, "Mispredicted      %.0f\n", digest->mispredicts);
	if (records->runs.len)
		fprintf(stream, "Straight runs     %u\n", records->runs.len);
	if (records->memory.len)
		fprintf(stream, "Memory records    %u, with a count of %.0f\n", records->memory.len,
			digest->memory_total);
	report_modules(stream, digest);
}

static void report_records(FILE *stream, const struct rk_records *records,
			   const struct rk_groups *groups, uint32_t name)
{
	rk_each_member (r, groups, name) {
		RK_SCRATCH scratch = {0};
		const struct rk_record *record = &records->list.data[*r];
		fprintf(stream, "%14" PRIu64 "  %s", record->count,
			location_text(&scratch, records, &record->from));
		if (!records->samples)
			fprintf(stream, " -> %s", location_text(&scratch, records, &record->to));
		if (record->mispredicts)
			fprintf(stream, " (%" PRIu64 " mispredicted)", record->mispredicts);
		fputc('\n', stream);
	}
}

static void report_code(FILE *stream, const struct rk_snapshot *snapshot, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_old_function *function = &snapshot->functions[f];
	const struct rk_body *body = function->body;
	rk_line_counts lines = rk_digest_lines(&scratch, function);
	rk_each (line, &lines) {
		const struct rk_source_file *file = &snapshot->files[line->file];
		if (line == lines.data || line->file != line[-1].file)
			fprintf(stream, "%14s  %s\n", "", rk_source_path(&scratch, file));
		struct rk_str text = rk_text_line(&file->text, line->line);
		fprintf(stream, "%14" PRIu64 "  %5u%s%s\n", line->count, line->line,
			text.len ? "  " : "", rk_printable(&scratch, text));
	}
	for (uint32_t b = 0; !lines.len && b < body->num_blocks; b++)
		fprintf(stream, "%14" PRIu64 "  block at +0x%x\n", function->counts->block[b],
			body->insns[body->blocks[b].first_insn].offset);
}

static void report_counters(FILE *stream, const struct rk_counter_record *record)
{
	for (uint32_t c = 0; c < record->num_counters; c++)
		fprintf(stream, "%14" PRIu64 "  counter %u\n", record->counters[c], c);
}

static double percent_of(const struct rk_digest *digest, const struct rk_digest_function *function)
{
	return digest->total > 0 ? 100 * function->total / digest->total : 0;
}

static struct rk_value_view values_of(const struct rk_showing *showing, uint32_t most)
{
	return (struct rk_value_view){&showing->values.profile,
				      &showing->values.study,
				      showing->files,
				      showing->job->function,
				      most,
				      showing->job->wants_tables};
}

static struct rk_counted_showing paths_of(struct rk_arena *arena, const struct rk_showing *showing)
{
	struct rk_counted_showing counted = {&showing->counted,
					     .files = showing->profile.snapshot.files};
	rk_choose_paths(arena, &counted, showing->job->function, showing->job->most);
	return counted;
}

void rk_report_details(FILE *stream, const struct rk_digest *digest, const struct rk_groups *groups,
		       const struct rk_digest_function *function)
{
	if (digest->records)
		report_records(stream, digest->records, groups, function->id);
	else if (digest->lines)
		rk_report_instance(stream, digest, function->id, 0);
	else if (digest->counters)
		report_counters(stream, &digest->counters->records.data[function->id]);
	else
		report_code(stream, digest->snapshot, function->id);
}

void rk_report_paths(FILE *stream, const struct rk_showing *showing)
{
	RK_SCRATCH scratch = {0};
	struct rk_counted_showing counted = paths_of(&scratch, showing);
	rk_report_counted(stream, &counted);
}

void rk_report_show_page(FILE *stream, const struct rk_showing *showing)
{
	struct rk_value_view view = values_of(showing, showing->job->most_values);
	if (showing->profile.model == RK_MODEL_VALUES)
		rk_report_values_page(stream, &view);
	else
		rk_report_profile_page(stream, showing);
}

void rk_report_show(FILE *stream, const struct rk_showing *showing)
{
	RK_SCRATCH scratch = {0};
	if (showing->profile.model == RK_MODEL_VALUES) {
		struct rk_value_view view = values_of(showing, showing->job->most);
		rk_report_values(stream, &view);
		return;
	}
	const struct rk_digest *digest = &showing->digest;
	rk_report_totals(stream, showing);
	rk_each (module, &showing->modules) {
		if (!rk_module_is_shown(*module))
			continue;
		fprintf(stream, "\nModule            %s\n", printable(&scratch, (*module)->name));
		rk_report_show(stream, *module);
	}
	if (showing->listed.len)
		fprintf(stream, "\n%7s %16s %14s %14s  %s\n", "share",
			digest->snapshot ? "instructions" : "count", "entries", "largest",
			"function");
	rk_each (index, &showing->listed) {
		const struct rk_digest_function *function = &digest->functions.data[*index];
		fprintf(stream, "%6.2f%% %16.0f %14s %14" PRIu64 "  %s\n",
			percent_of(digest, function), function->total,
			digest->counters ? "-" : rk_format(&scratch, "%" PRIu64, function->entries),
			function->largest,
			rk_shorten(&scratch, rk_show_name(&scratch, digest, function),
				   RK_NAME_WIDTH));
	}
	struct rk_groups groups = rk_show_groups(&scratch, digest);
	for (uint32_t i = 0; showing->detailed && i < showing->listed.len; i++) {
		const struct rk_digest_function *function =
			&digest->functions.data[showing->listed.data[i]];
		fprintf(stream, "\n%s\n", rk_show_name(&scratch, digest, function));
		rk_report_details(stream, digest, &groups, function);
	}
	if (showing->counted.functions.len)
		rk_report_paths(stream, showing);
}

static json_t *total_json(double total)
{
	return json_integer((json_int_t)(total < 0x1p52	  ? rk_count_round(total)
					 : total < 0x1p63 ? (uint64_t)total
							  : RK_COUNT_MAX));
}

static json_t *records_json(const struct rk_records *records, const struct rk_groups *groups,
			    uint32_t name)
{
	json_t *list = json_array();
	rk_each_member (r, groups, name) {
		RK_SCRATCH scratch = {0};
		const struct rk_record *record = &records->list.data[*r];
		json_array_append_new(
			list,
			json_pack("{ss ss* sI sI}", "from",
				  location_text(&scratch, records, &record->from), "to",
				  records->samples ? NULL
						   : location_text(&scratch, records, &record->to),
				  "count", (json_int_t)record->count, "mispredicts",
				  (json_int_t)record->mispredicts));
	}
	return list;
}

static void add_code_json(json_t *object, const struct rk_snapshot *snapshot, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_old_function *function = &snapshot->functions[f];
	const struct rk_body *body = function->body;
	json_t *blocks = json_array(), *lines = json_array();
	for (uint32_t b = 0; b < body->num_blocks; b++)
		json_array_append_new(
			blocks,
			json_pack("{sI sI}", "offset",
				  (json_int_t)body->insns[body->blocks[b].first_insn].offset,
				  "count", (json_int_t)function->counts->block[b]));
	rk_line_counts counts = rk_digest_lines(&scratch, function);
	rk_each (line, &counts) {
		const struct rk_source_file *file = &snapshot->files[line->file];
		struct rk_str text = rk_text_line(&file->text, line->line);
		json_array_append_new(
			lines,
			json_pack("{ss sI sI ss*}", "file", rk_source_path(&scratch, file), "line",
				  (json_int_t)line->line, "count", (json_int_t)line->count, "text",
				  text.len ? rk_printable(&scratch, text) : NULL));
	}
	json_object_set_new(object, "blocks", blocks);
	json_object_set_new(object, "lines", lines);
}

static json_t *counters_json(const struct rk_counter_record *record)
{
	json_t *list = json_array();
	for (uint32_t c = 0; c < record->num_counters; c++)
		json_array_append_new(list, json_integer((json_int_t)record->counters[c]));
	return list;
}

static json_t *modules_json(const struct rk_records *records)
{
	RK_SCRATCH scratch = {0};
	json_t *list = json_array();
	rk_profiled_list modules = rk_records_modules(&scratch, records);
	rk_each (module, &modules)
		json_array_append_new(list, json_pack("{ss ss so}", "name",
						      printable(&scratch, module->name), "build_id",
						      printable(&scratch, module->build.id),
						      "total", total_json(module->count)));
	return list;
}

static json_t *kind_json(const struct rk_digest *digest)
{
	RK_SCRATCH scratch = {0};
	const struct rk_records *records = digest->records;
	if (digest->lines)
		return json_pack("{sI sb sb}", "num_lines", (json_int_t)digest->lines->lines.len,
				 "compressed", digest->lines->traits.compressed, "md5_names",
				 digest->lines->traits.hashed);
	if (digest->counters)
		return json_pack("{sI sI}", "num_records",
				 (json_int_t)digest->counters->records.len, "context_records",
				 (json_int_t)digest->counters->dropped);
	if (digest->snapshot)
		return json_pack("{ss sf sb}", "binary",
				 printable(&scratch, digest->snapshot->binary), "fit_percent",
				 digest->snapshot->fit_percent, "sampled",
				 digest->snapshot->sparse);
	return json_pack("{sI so sI sI ss*}", "num_records", (json_int_t)records->list.len,
			 "mispredicts", total_json(digest->mispredicts), "num_runs",
			 (json_int_t)records->runs.len, "num_memory_records",
			 (json_int_t)records->memory.len, "event",
			 records->event ? printable(&scratch, records->event) : NULL);
}

static json_t *product_json(const struct rk_showing *product)
{
	RK_SCRATCH scratch = {0};
	json_t *modules = json_array();
	rk_each (module, &product->modules)
		json_array_append_new(
			modules,
			rk_json_with(json_pack("{ss sf}", "name",
					       printable(&scratch, (*module)->name), "percent",
					       module_percent(product, *module)),
				     rk_show_json(*module)));
	return json_pack("{si ss ss so so}", "version", RK_JSON_VERSION, "format", product->format,
			 "kind", "product", "total", total_json(product->total), "modules",
			 modules);
}

json_t *rk_show_json(const struct rk_showing *showing)
{
	if (showing->modules.len)
		return product_json(showing);
	RK_SCRATCH scratch = {0};
	if (showing->profile.model == RK_MODEL_VALUES) {
		struct rk_value_view view = values_of(showing, showing->job->most_values);
		return rk_values_json(&view);
	}
	const struct rk_digest *digest = &showing->digest;
	const struct rk_records *records = digest->records;
	struct rk_groups groups = rk_show_groups(&scratch, digest);
	json_t *functions = json_array();
	rk_each (index, &showing->listed) {
		const struct rk_digest_function *function = &digest->functions.data[*index];
		json_t *object = json_pack(
			"{ss ss so sf sI sI}", "name", rk_display_name(&scratch, function->name),
			"symbol", printable(&scratch, full_name(&scratch, digest, function)),
			"total", total_json(function->total), "percent",
			percent_of(digest, function), "entries", (json_int_t)function->entries,
			"largest", (json_int_t)function->largest);
		if (digest->counters)
			json_object_set_new(object, "entries", json_null());
		if (showing->detailed && digest->counters)
			json_object_set_new(
				object, "counters",
				counters_json(&digest->counters->records.data[function->id]));
		else if (showing->detailed && records)
			json_object_set_new(object, "records",
					    records_json(records, &groups, function->id));
		else if (showing->detailed && digest->lines)
			json_object_update_new(object, rk_instance_json(digest, function->id));
		else if (showing->detailed)
			add_code_json(object, digest->snapshot, function->id);
		json_array_append_new(functions, object);
	}
	json_t *top = json_pack("{si ss ss so sI sI}", "version", RK_JSON_VERSION, "format",
				showing->format, "kind", kind_of(digest), "total",
				total_json(digest->total), "largest", (json_int_t)digest->largest,
				"num_functions", (json_int_t)digest->functions.len);
	json_object_update_new(top, kind_json(digest));
	if (records && records->placing == RK_AT_ADDRESSES)
		json_object_set_new(top, "modules", modules_json(records));
	json_object_set_new(top, "functions", functions);
	if (showing->counted.functions.len) {
		struct rk_counted_showing counted = paths_of(&scratch, showing);
		json_object_set_new(top, "counted", rk_counted_json(&counted));
	}
	return top;
}
