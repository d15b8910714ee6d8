#include "fold/worth.h"

#include "binary/name.h"

#include <math.h>

// In instructions. A slow one counts as the simple ones that take as long.
#define SAVED_BY_BRANCH 2.0F	   // with its test
#define SAVED_BY_CALL 3.0F	   // it becomes direct, and can be inlined
#define SAVED_BY_SHIFTING 20.0F	   // in place of a division
#define SAVED_BY_MULTIPLYING 15.0F // in place of a division
#define SAVED_BY_RECIPROCAL 10.0F
#define SAVED_BY_SHORT_LOOP 3.0F  // its step, test and branch, once it is unrolled
#define SAVED_BY_LONG_LOOP 0.25F  // it can be unrolled in part, with nothing left over
#define SAVED_BY_SMALL_SIZE 12.0F // the call, and the choice of a method
#define SAVED_BY_NO_BLOCK 12.0F	  // free goes, and realloc becomes malloc
#define SAVED_BY_IMMEDIATE 0.5F	  // an operand no longer needs a register

enum {
	SMALL_SIZE = 128 // bytes or elements, which compilers copy and compare in line
};

static struct rk_worth size_worth(const struct rk_known *size)
{
	return (struct rk_worth){RK_FOLD_SIZE, rk_is_constant(size) && size->offset <= SMALL_SIZE
						       ? SAVED_BY_SMALL_SIZE
						       : 0};
}

static struct rk_known integer_argument(struct rk_abstract *machine,
					const struct rk_lifted_body *routine, uint32_t insn,
					int turn)
{
	struct rk_home home = {RK_HOME_REGISTER, 0};
	while (routine->binary->elf.arch->entry_rules->argument_turn(home.at, false) != turn)
		home.at++;
	return rk_abstract_argument(machine, routine, insn, home, sizeof(uint64_t));
}

// Compilers know these functions of the C library.
static struct rk_worth library_worth(struct rk_abstract *machine,
				     const struct rk_lifted_body *routine, uint32_t insn)
{
	uint32_t callee = routine->body->insns[insn].callee;
	if (callee == RK_NONE)
		return (struct rk_worth){0};
	const char *name = rk_binary_function(routine->binary, callee)->name;
	if (rk_is_among(name, "memcpy memmove mempcpy memset memcmp bcmp strncmp strncpy "
			      "__memcpy_chk __memmove_chk __memset_chk")) {
		struct rk_known size = integer_argument(machine, routine, insn, 2);
		return size_worth(&size);
	}
	if (rk_is_among(name, "free realloc")) {
		struct rk_known block = integer_argument(machine, routine, insn, 0);
		if (rk_is_constant(&block) && !block.offset)
			return (struct rk_worth){RK_FOLD_LIBRARY, SAVED_BY_NO_BLOCK};
	}
	return (struct rk_worth){0};
}

static bool is_float_one(const struct rk_known *value)
{
	return rk_is_constant(value) && rk_known_float(value) == 1;
}

static struct rk_worth division_worth(const struct rk_lifted *op, const struct rk_known *divisor)
{
	if (!rk_is_constant(divisor))
		return (struct rk_worth){0};
	if (op->verb == RK_DO_DIVIDE)
		return (struct rk_worth){RK_FOLD_DIVISOR, divisor->offset & (divisor->offset - 1)
								  ? SAVED_BY_MULTIPLYING
								  : SAVED_BY_SHIFTING};
	// Only the reciprocal of a power of 2 is exact.
	int exponent;
	return (struct rk_worth){
		RK_FOLD_DIVISOR,
		fabs(frexp(rk_known_float(divisor), &exponent)) == 0.5 ? SAVED_BY_RECIPROCAL : 0};
}

static struct rk_worth dropped_if(bool is_needless)
{
	return (struct rk_worth){RK_FOLD_ARITHMETIC, is_needless ? 1 : 0};
}

static float arithmetic_worth(const struct rk_lifted *op, const struct rk_stepped *s)
{
	if (!op->to.kind)
		return 0;
	if (rk_is_constant(&s->result) || rk_known_same(&s->result, &s->a) ||
	    rk_known_same(&s->result, &s->b))
		return 1;
	bool is_slow = op->verb == RK_DO_MULTIPLY || op->verb >= RK_DO_SHIFT_LEFT;
	return is_slow && (rk_is_constant(&s->a) || rk_is_constant(&s->b)) ? SAVED_BY_IMMEDIATE : 0;
}

struct rk_worth rk_step_worth(struct rk_abstract *machine, const struct rk_lifted_body *routine,
			      uint32_t insn, struct rk_stepped *s)
{
	const struct rk_lifted *op = &routine->lifted[insn];
	const struct rk_body *body = routine->body;
	struct rk_worth library = library_worth(machine, routine, insn);
	*s = rk_abstract_step(machine, routine, insn);
	switch (op->verb) {
	case RK_DO_BRANCH:
	case RK_DO_SET:
	case RK_DO_SELECT:
		return (struct rk_worth){RK_FOLD_BRANCH, s->truth ? SAVED_BY_BRANCH : 0};
	case RK_DO_JUMP:
	case RK_DO_CALL:
		if (!rk_is_constant(&s->a))
			return library;
		return rk_insn_calls(body, &body->insns[insn])
			       ? (struct rk_worth){RK_FOLD_CALL, SAVED_BY_CALL}
			       : (struct rk_worth){RK_FOLD_SWITCH, 1};
	case RK_DO_REPEAT:
		return size_worth(&s->b);
	case RK_DO_DIVIDE:
	case RK_DO_DIVIDE_FLOATS:
		return division_worth(op, &s->b);
	case RK_DO_MULTIPLY_FLOATS:
		return dropped_if(is_float_one(&s->a) || is_float_one(&s->b));
	case RK_DO_COPY:
	case RK_DO_EXTEND:
		// A value that is only moved about must still be put where it goes.
		return dropped_if(op->a.kind == RK_TERM_MEMORY && !s->reads_frame &&
				  rk_is_constant(&s->result));
	case RK_DO_ADDRESS:
		return dropped_if(rk_is_constant(&s->result));
	default:
		return (struct rk_worth){RK_FOLD_ARITHMETIC,
					 op->verb >= RK_DO_ADD && op->verb <= RK_DO_SHIFT_SIGNED
						 ? arithmetic_worth(op, s)
						 : 0};
	}
}

struct rk_worth rk_bound_worth(const struct rk_loop_bound *bound)
{
	return (struct rk_worth){RK_FOLD_BOUND,
				 bound->trips ? SAVED_BY_SHORT_LOOP : SAVED_BY_LONG_LOOP};
}
