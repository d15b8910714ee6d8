#include "tune/heat.h"

#include "base/file.h"
#include "binary/binary.h"

struct tally {
	struct rk_arena *arena;
	rk_heat *heat;
	struct rk_map places; // file and line to an index into the file's lines
};

static void add(struct tally *tally, const struct rk_position *position, double weight)
{
	uint64_t key = rk_position_line(position);
	if (!key)
		return;
	struct rk_file_heat *file = &tally->heat->data[position->file];
	uint32_t index = rk_map_add(tally->arena, &tally->places, key, file->lines.len);
	if (index == file->lines.len)
		rk_push(tally->arena, &file->lines, (struct rk_line_heat){position->line, 0});
	file->lines.data[index].percent += weight;
}

struct rk_error *rk_heat_of(struct rk_arena *arena, const struct rk_flow *flow, rk_heat *out)
{
	const struct rk_binary *binary = rk_binary_of(flow->program);
	rk_each (path, &binary->units.files.text)
		rk_push(arena, out,
			(struct rk_file_heat){.path = rk_str_dup(arena, rk_str(*path))});
	struct tally tally = {arena, .heat = out};
	double total = 0;
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++) {
		const struct rk_body *body = binary->bodies[f];
		for (uint32_t i = 0; flow->counts[f] && body && i < body->num_insns; i++) {
			const struct rk_insn *insn = &body->insns[i];
			double count = (double)flow->counts[f]->block[insn->block];
			total += count;
			add(&tally, &insn->position, count);
			for (uint32_t s = insn->scope; s; s = body->scopes[s].parent)
				add(&tally, &body->scopes[s].call, count);
		}
	}
	if (!tally.places.len || total <= 0)
		return rk_error_new("the code that ran has no source lines; build it with -g");
	rk_each (file, out)
		rk_each (line, &file->lines)
			line->percent *= 100 / total;
	return NULL;
}

static uint32_t shared_parts(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b);
	uint32_t parts = 0;
	for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
		parts += a[i - 1] == '/';
	return parts + (!i && j && b[j - 1] == '/');
}

static bool have_same_bytes(const char *a, const char *b)
{
	RK_CLEANUP(rk_input_close) struct rk_input x = {0}, y = {0};
	struct rk_error *err = rk_input_open(a, &x);
	err = err ? err : rk_input_open(b, &y);
	bool same = !err && rk_str_equal(x.bytes, y.bytes);
	rk_error_free(err);
	return same;
}

const struct rk_file_heat *rk_heat_find(const rk_heat *heat, const char *path)
{
	const struct rk_file_heat *best = NULL;
	uint32_t most = 0;
	rk_each (file, heat) {
		uint32_t parts = shared_parts(file->path, path);
		// A file that is still there, with other text, is only a namesake.
		if (parts > most && (strcmp(file->path, path) == 0 || *file->path != '/' ||
				     !rk_is_file(file->path) || have_same_bytes(file->path, path)))
			best = file, most = parts;
	}
	return best;
}

double rk_heat_between(const struct rk_file_heat *file, uint32_t first_line, uint32_t last_line)
{
	double percent = 0;
	for (uint32_t i = 0; file && i < file->lines.len; i++)
		if (file->lines.data[i].line >= first_line && file->lines.data[i].line <= last_line)
			percent += file->lines.data[i].percent;
	return RK_MIN(percent, 100);
}
