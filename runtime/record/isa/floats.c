// Arithmetic on single floats and doubles, done by the processor itself. A handler starts with the
// usual rounding, so nothing here runs for a program that has changed it. Which NaN a computation
// gives is left unknown.
#include "isa/vector.h"

#include <immintrin.h>
#include <math.h>

// A float is held as the double of the same value. That is exact for +, -, *, / and the square
// root too, since a double has over twice the digits.
static double number_of(const struct vector *vector, unsigned size)
{
	float narrow;
	double wide;
	memcpy(&narrow, vector->bytes, sizeof(narrow));
	memcpy(&wide, vector->bytes, sizeof(wide));
	return size == 4 ? narrow : wide;
}

// `rest` gives the register's other bytes.
static void set_bits(struct machine *m, struct insn *insn, struct vector rest, const void *bits,
		     unsigned size, bool unknown)
{
	memcpy(rest.bytes, bits, size);
	rest.unknown = (rest.unknown & ~low_bits(size)) | (unknown ? low_bits(size) : 0);
	insn->width = 16;
	vector_set(m, insn, insn->reg, &rest, size);
}

static void set_number(struct machine *m, struct insn *insn, const struct vector *rest,
		       double value, unsigned size, bool unknown)
{
	float narrow = (float)value;
	set_bits(m, insn, *rest, size == 4 ? (const void *)&narrow : &value, size,
		 unknown || isnan(value));
}

static void compare(struct machine *m, const struct insn *insn, unsigned size)
{
	struct vector second = vector_operand(m, insn, size);
	double a = number_of(&m->vectors[insn->reg], size), b = number_of(&second, size);
	bool unknown = (m->vectors[insn->reg].unknown | second.unknown) & low_bits(size);
	set_flags(m, ALL_FLAGS,
		  isunordered(a, b) ? ZERO | PARITY | CARRY
				    : flag_if(a == b, ZERO) | flag_if(a < b, CARRY),
		  flag_if(unknown, ALL_FLAGS));
}

static void to_integer(struct machine *m, const struct insn *insn, unsigned size, bool truncates)
{
	struct vector source = vector_operand(m, insn, size);
	require_known(m, source.unknown);
	__m128d value = _mm_set_sd(number_of(&source, size));
	if (insn->size == 8)
		m->registers[insn->reg] =
			(uint64_t)(truncates ? _mm_cvttsd_si64(value) : _mm_cvtsd_si64(value));
	else
		m->registers[insn->reg] =
			(uint32_t)(truncates ? _mm_cvttsd_si32(value) : _mm_cvtsd_si32(value));
}

static void from_integer(struct machine *m, struct insn *insn, unsigned size)
{
	unsigned from = insn->size == 8 ? 8 : 4;
	int64_t value = sign_extend(get_operand(m, insn, from), from);
	set_number(m, insn, first_source(m, insn), size == 4 ? (float)value : (double)value, size,
		   false);
}

static __attribute__((target("sse4.1"))) double round_as(double value, unsigned mode)
{
	__m128d x = _mm_set_sd(value);
	const double rounded[] = {
		_mm_cvtsd_f64(_mm_round_sd(x, x, _MM_FROUND_TO_NEAREST_INT)),
		_mm_cvtsd_f64(_mm_round_sd(x, x, _MM_FROUND_TO_NEG_INF)),
		_mm_cvtsd_f64(_mm_round_sd(x, x, _MM_FROUND_TO_POS_INF)),
		_mm_cvtsd_f64(_mm_round_sd(x, x, _MM_FROUND_TO_ZERO)),
	};
	return rounded[mode & _MM_FROUND_CUR_DIRECTION ? 0 : mode & 3];
}

// The opcode's high digit orders the operands, and its low one gives their signs.
static __attribute__((target("fma"))) void fuse(struct machine *m, struct insn *insn)
{
	unsigned size = insn->size, order = (insn->opcode >> 4 & 3) - 1;
	const struct vector *own = &m->vectors[insn->reg], *other = first_source(m, insn);
	struct vector last = vector_operand(m, insn, size);
	double x = number_of(own, size), y = number_of(other, size), z = number_of(&last, size);
	const double orders[3][3] = {{x, z, y}, {y, x, z}, {y, z, x}}, *in = orders[order];
	double a = insn->opcode & 4 ? -in[0] : in[0], c = insn->opcode & 2 ? -in[2] : in[2];
	double result =
		size == 4
			? _mm_cvtss_f32(_mm_fmadd_ss(_mm_set_ss((float)a), _mm_set_ss((float)in[1]),
						     _mm_set_ss((float)c)))
			: _mm_cvtsd_f64(
				  _mm_fmadd_sd(_mm_set_sd(a), _mm_set_sd(in[1]), _mm_set_sd(c)));
	set_number(m, insn, own, result, size,
		   (own->unknown | other->unknown | last.unknown) & low_bits(size));
}

// Equal, less, at most or unordered; 4 more is the opposite.
static uint64_t test(double a, double b, unsigned predicate)
{
	const bool results[] = {a == b, a < b, a <= b, isunordered(a, b)};
	return -(uint64_t)(results[predicate & 3] != (predicate >> 2 & 1));
}

static void calculate(struct machine *m, struct insn *insn, unsigned size)
{
	const struct vector *first = first_source(m, insn);
	struct vector second = vector_operand(m, insn, size);
	double a = number_of(first, size), b = number_of(&second, size), result;
	bool unknown = (first->unknown | second.unknown) & low_bits(size);
	switch (insn->opcode) {
	case MAP_0F + 0x51:
		result = _mm_cvtsd_f64(_mm_sqrt_pd(_mm_set_sd(b)));
		unknown = second.unknown;
		break;
	case MAP_0F + 0x58:
		result = a + b;
		break;
	case MAP_0F + 0x59:
		result = a * b;
		break;
	case MAP_0F + 0x5a: // to the other size
		set_number(m, insn, first, b, size == 4 ? 8 : 4, second.unknown);
		return;
	case MAP_0F + 0x5c:
		result = a - b;
		break;
	case MAP_0F + 0x5d:
		result = a < b ? a : b;
		break;
	case MAP_0F + 0x5e:
		result = a / b;
		break;
	case MAP_0F + 0x5f:
		result = a > b ? a : b;
		break;
	case MAP_0F + 0xc2:
		set_bits(m, insn, *first, &(uint64_t){test(a, b, (unsigned)insn->immediate)}, size,
			 unknown || insn->immediate & ~7);
		return;
	default:
		result = round_as(b, (unsigned)insn->immediate);
		unknown = second.unknown;
	}
	set_number(m, insn, first, result, size, unknown);
}

bool run_float(struct machine *m, struct insn *insn)
{
	if (!m->usual_floats || insn->encoding == EVEX)
		return false;
	unsigned opcode = insn->opcode, size = insn->prefix == PREFIX_F3 ? 4 : 8;
	bool is_scalar = insn->prefix > PREFIX_66;
	switch (opcode) {
	case MAP_0F + 0x2a:
		if (is_scalar)
			from_integer(m, insn, size);
		return is_scalar;
	case MAP_0F + 0x2c ... MAP_0F + 0x2d:
		if (is_scalar)
			to_integer(m, insn, size, !(opcode & 1));
		return is_scalar;
	case MAP_0F + 0x2e ... MAP_0F + 0x2f:
		if (!is_scalar)
			compare(m, insn, insn->prefix ? 8 : 4);
		return !is_scalar;
	case MAP_0F + 0x51:
	case MAP_0F + 0x58 ... MAP_0F + 0x5a:
	case MAP_0F + 0x5c ... MAP_0F + 0x5f:
	case MAP_0F + 0xc2:
		if (is_scalar)
			calculate(m, insn, size);
		return is_scalar;
	case MAP_3A + 0x0a ... MAP_3A + 0x0b:
		if (features.rounds)
			calculate(m, insn, opcode & 1 ? 8 : 4);
		return features.rounds;
	case MAP_38 + 0x99 ... MAP_38 + 0xbf:
		if (!features.fuses || insn->encoding != VEX || insn->prefix != PREFIX_66 ||
		    (opcode & 9) != 9)
			return false;
		fuse(m, insn);
		return true;
	default:
		return false;
	}
}
