// The --values mode: a probe at each entry hands the arguments to runtime/count/values.c, which
// tells call sites apart by return address. Edges are counted too, since what a value is worth
// depends on how often the code runs that it decides.
#include "base/bytes.h"
#include "binary/parameters.h"
#include "instrument/instrument.h"
#include "instrument/value_probes.h"
#include "model/values/profile.h"

// A thread's hash table has about one bucket for each call in the binary.
enum {
	LEAST_HASH_BITS = 10,
	MOST_HASH_BITS = 18,
};

struct probe {
	bool exists;
	uint32_t offset, count;
	struct rk_home *homes;
};

struct values {
	struct probe *probes; // [function]
	uint64_t runtime;     // what they call
};

static struct rk_probe_parameter describe(const struct rk_type *type, uint32_t options)
{
	uint64_t mask = UINT64_MAX >> (64 - 8 * type->size);
	if (type->kind == RK_TYPE_BOOL)
		return (struct rk_probe_parameter){.mask = 1, .kind = RK_PROBE_TRUTH};
	if (type->kind == RK_TYPE_POINTER)
		return (struct rk_probe_parameter){.mask = mask,
						   .kind = options & RK_VALUES_FULL_POINTERS
								   ? RK_PROBE_ADDRESS
								   : RK_PROBE_TRUTH};
	return (struct rk_probe_parameter){mask, type->is_signed ? (uint32_t)(mask / 2 + 1) : 0,
					   RK_PROBE_NUMBER};
}

// A function whose parameters all went missing still counts its calls, so that they are reported.
static struct probe plan_probe(struct rk_instrumenting *job, uint32_t function,
			       const rk_parameters *parameters, struct rk_bytes *words)
{
	struct probe probe = {.offset = words->list.len,
			      .homes = rk_arena_array(job->arena, struct rk_home, parameters->len)};
	struct rk_probe_parameter list[RK_VALUE_MAX_PARAMETERS];
	uint64_t profiled = 0;
	for (uint32_t p = 0; p < parameters->len; p++) {
		const struct rk_parameter *parameter = &parameters->data[p];
		if (!rk_values_want(job->options, parameter->type))
			continue;
		probe.exists = true;
		if (parameter->absence || p >= RK_VALUE_MAX_PARAMETERS)
			continue;
		profiled |= UINT64_C(1) << p;
		list[probe.count] = describe(parameter->type, job->options);
		probe.homes[probe.count++] = parameter->home;
	}
	if (probe.exists) {
		struct rk_probe head = {rk_binary_function(job->binary, function)->address,
					profiled, probe.count};
		rk_put(words, &head, sizeof(head));
		rk_put(words, list, probe.count * sizeof(*list));
	}
	return probe;
}

static uint32_t hash_bits(const struct rk_binary *binary)
{
	uint64_t calls = 0;
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++)
		for (uint32_t b = 0; binary->bodies[f] && b < binary->bodies[f]->num_blocks; b++)
			calls += !!(binary->bodies[f]->blocks[b].flags & RK_BLOCK_CALLS);
	uint32_t bits = LEAST_HASH_BITS;
	while (bits < MOST_HASH_BITS && calls >> bits)
		bits++;
	return bits + 1;
}

static struct rk_error *plan(struct rk_instrumenting *job)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_binary_num_functions(job->binary);
	rk_ids moved = {0};
	for (uint32_t f = 0; f < num_functions; f++)
		if (rk_binary_has_body(job->binary, f) && rk_rewriter_moves(job->rewriter, f))
			rk_push(&scratch, &moved, f);
	rk_parameters *parameters = rk_arena_array(&scratch, rk_parameters, moved.len);
	RK_TRY(rk_parameters_load(job->binary, moved.data, moved.len, parameters));
	struct values *values = job->values = rk_arena_new(job->arena, struct values);
	values->probes = rk_arena_array(job->arena, struct probe, num_functions);
	values->runtime = rk_runtime_symbol(job, "rk_note_values");
	struct rk_bytes words = {.arena = &scratch};
	uint64_t located = 0;
	for (uint32_t i = 0; i < moved.len; i++) {
		values->probes[moved.data[i]] =
			plan_probe(job, moved.data[i], &parameters[i], &words);
		located += values->probes[moved.data[i]].count;
	}
	if (!located)
		return rk_error_new(
			"%s: the debug information locates no parameter of the chosen "
			"functions; build with -g, not -g1, or give the debug file with --debug",
			job->binary->elf.path);
	uint32_t bits = hash_bits(job->binary);
	job->extra[RK_EXTRA_PROBES] = rk_rewriter_add(job->rewriter, ".rekindle.probes",
						      RK_READ_ONLY, rk_bytes_str(&words));
	job->extra[RK_EXTRA_HASH_SHIFT] = 64 - bits;
	job->extra_size = sizeof(struct rk_value_thread) + (sizeof(void *) << bits);
	return rk_mode_edges.plan(job);
}

static void *begin(void *job, struct rk_arena *scratch, uint32_t function)
{
	return rk_mode_edges.begin(job, scratch, function);
}

static void note_tail_call(const struct rk_instrumenting *job, struct rk_code *code,
			   const struct rk_point *point)
{
	const struct values *values = job->values;
	const struct rk_binary *binary = job->binary;
	const struct rk_insn *insn = &point->body->insns[point->index];
	struct rk_tail_call call = {.address =
					    rk_insn_address(binary, point->function, point->insn)};
	if (insn->kind == RK_INSN_JUMP || insn->kind == RK_INSN_BRANCH) {
		uint32_t callee = insn->callee == RK_NONE
					  ? RK_NONE
					  : rk_behind_stub(&binary->symbols, insn->callee);
		if (callee == RK_NONE || insn->skips_entry || !values->probes[callee].exists)
			return;
		call.target = binary->symbols.addresses[callee];
	} else if (insn->kind != RK_INSN_INDIRECT_JUMP) {
		return;
	}
	call.insn = rk_str_head(rk_elf_bytes_at(&binary->elf, call.address),
				rk_elf_decode(&binary->elf, call.address).length);
	rk_emit_tail_note(code, &job->probing, point->live, &call);
}

// Where calls are sampled, the target of a tail call would seldom be there to take the note.
static void insert(void *context, struct rk_code *code, const struct rk_point *point)
{
	const struct rk_instrumenting *job = context;
	const struct values *values = job->values;
	const struct probe *probe = &values->probes[point->function];
	if (point->kind == RK_AT_ENTRY && probe->exists)
		rk_emit_value_probe(code, probe->offset, probe->homes, probe->count,
				    values->runtime);
	else if (point->kind == RK_ON_LEAVING && job->sample == 1)
		note_tail_call(job, code, point);
	rk_mode_edges.insert(context, code, point);
}

static void finish(struct rk_instrumenting *job)
{
	RK_SCRATCH scratch = {0};
	const struct rk_elf *elf = &job->binary->elf;
	rk_code_map map = rk_rewriter_map(&scratch, job->rewriter);
	struct rk_moved_calls head = {elf->low, elf->high, map.data->address,
				      rk_last(&map)->address, 0};
	struct rk_bytes words = {.arena = &scratch};
	rk_put(&words, &head, sizeof(head));
	rk_each (origin, &map) {
		struct rk_decoded insn = rk_elf_decode(elf, origin->old);
		if (origin->inserted || !origin->old || insn.kind != RK_INSN_CALL)
			continue;
		struct rk_moved_call call = {(uint32_t)(origin->address - head.new_low),
					     (uint32_t)(origin->old + insn.length - 1 - head.low)};
		rk_put(&words, &call, sizeof(call));
		head.count++;
	}
	memcpy(words.list.data, &head, sizeof(head));
	job->extra[RK_EXTRA_CALLS] = rk_rewriter_add(job->rewriter, ".rekindle.calls", RK_READ_ONLY,
						     rk_bytes_str(&words));
}

const struct rk_mode rk_mode_values = {
	.id = RK_COUNTED_VALUES,
	.plan = plan,
	.begin = begin,
	.insert = insert,
	.finish = finish,
};
