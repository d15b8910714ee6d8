// A claim that compares x + k with a constant changes its truth only at a few values of x. So to
// see whether x > 5 decides x - 1 != 2, it is enough to try the values around those of both claims.
// A claim on two unknowns depends only on how they are ordered, with signs and without, which five
// pairs of numbers cover.
#include "fold/conditions.h"

#include <math.h>

// Only the latest facts that bear on a claim are used, since the work grows with their square.
enum {
	MOST_FACTS = 16
};

static bool can_tell(const struct rk_claim *claim)
{
	uint32_t when = claim->when & ~(uint32_t)RK_WHEN_NOT;
	switch (claim->compared.kind) {
	case RK_COMPARED_INTEGERS:
		return when != RK_WHEN_UNORDERED && when != RK_WHEN_OVERFLOW;
	case RK_COMPARED_RESULT:
		return when == RK_WHEN_EQUAL || when == RK_WHEN_NEGATIVE;
	default:
		return false;
	}
}

static bool holds_for(const struct rk_claim *claim, uint64_t a, uint64_t b)
{
	uint32_t size = claim->compared.a.size;
	a = rk_low_bytes(a, size);
	b = rk_low_bytes(b, size);
	bool less = rk_signed_bytes(a, size) < rk_signed_bytes(b, size);
	const bool holds[] = {
		[RK_WHEN_BELOW] = a < b,      [RK_WHEN_EQUAL] = a == b,
		[RK_WHEN_NOT_ABOVE] = a <= b, [RK_WHEN_NEGATIVE] = rk_signed_bytes(a - b, size) < 0,
		[RK_WHEN_LESS] = less,	      [RK_WHEN_NOT_GREATER] = less || a == b};
	return holds[claim->when & ~RK_WHEN_NOT] != (claim->when & RK_WHEN_NOT);
}

static enum rk_truth truth_of(bool holds)
{
	return holds ? RK_HOLDS_ALWAYS : RK_FAILS_ALWAYS;
}

static enum rk_truth compare_floats(const struct rk_claim *claim)
{
	const struct rk_compared *c = &claim->compared;
	if (!rk_is_constant(&c->a) || !rk_is_constant(&c->b) || claim->when >= RK_WHEN_LESS)
		return RK_OPEN;
	double a = rk_known_float(&c->a), b = rk_known_float(&c->b);
	const bool holds[] = {[RK_WHEN_BELOW] = !(a >= b),
			      [RK_WHEN_EQUAL] = !islessgreater(a, b),
			      [RK_WHEN_NOT_ABOVE] = !(a > b),
			      [RK_WHEN_UNORDERED] = isunordered(a, b)};
	return truth_of(holds[claim->when & ~RK_WHEN_NOT] != (claim->when & RK_WHEN_NOT));
}

// The one unknown of a claim whose other side is constant, or else 0.
static uint64_t lone_symbol(const struct rk_claim *claim)
{
	const struct rk_compared *c = &claim->compared;
	return c->a.symbol && c->b.symbol ? 0 : c->a.symbol | c->b.symbol;
}

static bool same_sides(const struct rk_compared *x, const struct rk_compared *y)
{
	return rk_known_same(&x->a, &y->a) && rk_known_same(&x->b, &y->b);
}

static bool bears_on(const struct rk_claim *fact, const struct rk_claim *claim)
{
	const struct rk_compared *f = &fact->compared, *c = &claim->compared;
	if (!can_tell(fact) || f->a.size != c->a.size)
		return false;
	if (lone_symbol(claim))
		return lone_symbol(fact) == lone_symbol(claim);
	return (fact->when & ~RK_WHEN_NOT) != RK_WHEN_NEGATIVE &&
	       (same_sides(f, c) || same_sides(f, &(struct rk_compared){f->kind, c->b, c->a}));
}

// The claim is the first, and the facts follow.
struct question {
	const struct rk_claim *claims[MOST_FACTS + 1];
	uint32_t count;
	bool can[2]; // the claim fail, and hold
};

// `x` and `y` are the claim's two sides, or else `x` is its lone symbol.
static void try_values(struct question *q, uint64_t x, uint64_t y)
{
	bool holds = false;
	for (uint32_t k = q->count; k--;) {
		const struct rk_compared *c = &q->claims[k]->compared;
		if (lone_symbol(q->claims[0]))
			holds = holds_for(q->claims[k], c->a.offset + (c->a.symbol ? x : 0),
					  c->b.offset + (c->b.symbol ? x : 0));
		else if (same_sides(c, &q->claims[0]->compared))
			holds = holds_for(q->claims[k], x, y);
		else
			holds = holds_for(q->claims[k], y, x);
		if (k && !holds)
			return;
	}
	q->can[holds] = true;
}

static void try_turning_points(struct question *q, const struct rk_compared *c)
{
	uint64_t added = c->a.symbol ? c->a.offset : c->b.offset,
		 other = c->a.symbol ? c->b.offset : c->a.offset,
		 sign = UINT64_C(1) << (8 * c->a.size - 1);
	const uint64_t points[] = {0, sign, other, other + sign};
	for (size_t i = 0; i < RK_LENGTH(points); i++)
		for (int near = -1; near <= 1; near++)
			try_values(q, points[i] - added + (uint64_t)near, 0);
}

enum rk_truth rk_claim_truth(const struct rk_claim *claim, const struct rk_claim *facts,
			     uint32_t num_facts)
{
	const struct rk_compared *c = &claim->compared;
	if (c->kind == RK_COMPARED_FLOATS)
		return compare_floats(claim);
	if (!can_tell(claim))
		return RK_OPEN;
	if (!c->a.symbol && !c->b.symbol)
		return truth_of(holds_for(claim, c->a.offset, c->b.offset));
	// Two places in one array, which does not wrap around.
	if (c->a.symbol == c->b.symbol &&
	    (c->a.size == sizeof(uint64_t) || c->a.offset == c->b.offset ||
	     (claim->when & ~RK_WHEN_NOT) == RK_WHEN_EQUAL || claim->when >= RK_WHEN_LESS)) {
		uint64_t middle = UINT64_C(1) << (8 * c->a.size - 2);
		return truth_of(holds_for(claim, middle + c->a.offset - c->b.offset, middle));
	}
	struct question q = {{claim}, .count = 1};
	for (uint32_t k = num_facts; k-- && q.count <= MOST_FACTS;)
		if (bears_on(&facts[k], claim))
			q.claims[q.count++] = &facts[k];
	if (lone_symbol(claim)) {
		for (uint32_t k = 0; k < q.count; k++)
			try_turning_points(&q, &q.claims[k]->compared);
	} else if (q.count > 1 && (claim->when & ~RK_WHEN_NOT) != RK_WHEN_NEGATIVE) {
		static const int pairs[][2] = {{0, 0}, {0, 1}, {1, 0}, {0, -1}, {-1, 0}};
		for (size_t i = 0; i < RK_LENGTH(pairs); i++)
			try_values(&q, (uint64_t)pairs[i][0], (uint64_t)pairs[i][1]);
	}
	return q.can[0] == q.can[1] ? RK_OPEN : truth_of(q.can[1]);
}
