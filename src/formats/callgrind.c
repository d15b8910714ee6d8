// Callgrind's text format, for KCachegrind and callgrind_annotate. A line of costs gives an
// address, a source line and how often that instruction ran. Files and functions get a number when
// they are first named:
//
//	fl=(1) /src/main.c
//	fn=(1) main
//	0x1139 12 1000
//	cfi=(1)
//	cfn=(2) parse
//	calls=1000 0x1200 30
//	0x1139 12 52000		what those calls cost in all
#include "binary/name.h"
#include "formats/format.h"
#include "model/executed.h"

#include <inttypes.h>

struct writer {
	struct rk_arena *arena;
	FILE *stream;
	const struct rk_flow *flow;
	struct rk_call_costs costs;
	struct rk_map files, functions;
};

static void put_text(FILE *stream, const char *text)
{
	for (; *text; text++)
		fputc((unsigned char)*text < ' ' ? '?' : *text, stream);
	fputc('\n', stream);
}

// Returns whether the name must follow.
static bool put_number(struct writer *w, const char *key, struct rk_map *numbers, uint32_t id)
{
	uint32_t known = numbers->len, number = rk_map_number(w->arena, numbers, id);
	fprintf(w->stream, "%s=(%u)%c", key, number + 1, number == known ? ' ' : '\n');
	return number == known;
}

static void put_file(struct writer *w, const char *key, const struct rk_position *position)
{
	const char *path = rk_flow_file(w->flow, position);
	if (put_number(w, key, &w->files, position->file))
		put_text(w->stream, path ? path : "???");
}

static void put_function(struct writer *w, const char *key, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	if (put_number(w, key, &w->functions, f))
		put_text(
			w->stream,
			rk_name_demangle(&scratch, rk_program_function(w->flow->program, f)->name));
}

static void put_cost(const struct writer *w, const struct rk_executed *listed, uint64_t cost)
{
	fprintf(w->stream, "0x%" PRIx64 " %u %" PRIu64 "\n", listed->address,
		listed->insn->position.line, cost);
}

static void put_call(struct writer *w, uint32_t caller, const struct rk_executed *listed,
		     const struct rk_call *call)
{
	struct rk_position declared = rk_flow_declared(w->flow, call->callee);
	put_file(w, "cfi", &declared);
	put_function(w, "cfn", call->callee);
	fprintf(w->stream, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n", call->count,
		rk_program_function(w->flow->program, call->callee)->address, declared.line);
	bool in_circle = w->costs.circle[caller] == w->costs.circle[call->callee];
	put_cost(w, listed,
		 in_circle ? 0
			   : rk_count_round((double)call->count * w->costs.per_call[call->callee]));
}

// Returns the instructions that it ran.
static uint64_t put_listing(struct writer *w, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	rk_executed_list listing = rk_flow_executed(&scratch, w->flow, f);
	if (!listing.len)
		return 0;
	struct rk_position declared = rk_flow_declared(w->flow, f);
	fputc('\n', w->stream);
	put_file(w, "fl", &declared);
	put_function(w, "fn", f);
	uint32_t file = declared.file;
	uint64_t total = 0;
	rk_each (listed, &listing) {
		const struct rk_position *position = &listed->insn->position;
		if (rk_position_line(position) && position->file != file) {
			file = position->file;
			put_file(w, file == declared.file ? "fe" : "fi", position);
		}
		put_cost(w, listed, listed->count);
		total = rk_count_add(total, listed->count);
		rk_each (call, &listed->calls)
			put_call(w, f, listed, call);
	}
	return total;
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	const struct rk_flow *flow = &profile->flow;
	RK_TRY(rk_flow_require_executed(flow));
	struct writer w = {&scratch, to->stream, flow, .costs = rk_call_costs_of(&scratch, flow)};
	fputs("# callgrind format\nversion: 1\ncreator: rekindle\ncmd: ", w.stream);
	put_text(w.stream, flow->program->path);
	fputs("positions: instr line\nevent: Ir : Instructions run\nevents: Ir\n\nob=(1) ",
	      w.stream);
	put_text(w.stream, flow->program->path);
	uint64_t total = 0;
	for (uint32_t f = 0; f < rk_num_functions(flow->program); f++)
		total = rk_count_add(total, put_listing(&w, f));
	fprintf(w.stream, "\ntotals: %" PRIu64 "\n", total);
	return NULL;
}

const struct rk_file_format rk_callgrind = {"callgrind", "a callgrind profile",
					    "for KCachegrind and callgrind_annotate", RK_MODEL_FLOW,
					    .write = write_profile};
