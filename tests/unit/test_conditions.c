#include "fold/conditions.h"

#include "unit.h"

// As a processor works it out, from the flags of a subtraction of bytes.
static bool flags_say(uint8_t when, uint8_t a, uint8_t b)
{
	int8_t difference;
	bool overflow = __builtin_sub_overflow((int8_t)a, (int8_t)b, &difference),
	     less = (difference < 0) != overflow;
	const bool holds[] = {overflow,	      a < b, !difference, a < b || !difference,
			      difference < 0, false, less,	  less || !difference};
	return holds[when / 2] != (when & 1);
}

static bool holds(const struct rk_claim *claim, const uint8_t *symbols)
{
	const struct rk_compared *c = &claim->compared;
	return flags_say(claim->when, (uint8_t)(symbols[c->a.symbol] + c->a.offset),
			 (uint8_t)(symbols[c->b.symbol] + c->b.offset));
}

static struct rk_claim random_claim(bool two_unknowns)
{
	static const uint8_t whens[] = {RK_WHEN_BELOW, RK_WHEN_EQUAL,	    RK_WHEN_NOT_ABOVE,
					RK_WHEN_LESS,  RK_WHEN_NOT_GREATER, RK_WHEN_NEGATIVE};
	struct rk_known a = {1, two_unknowns || random_below(2) ? 0 : random_below(256), 1,
			     RK_NONE},
			b = two_unknowns ? (struct rk_known){2, 0, 1, RK_NONE}
					 : rk_known_constant(random_below(256), 1);
	bool swapped = random_below(2);
	return (struct rk_claim){
		{RK_COMPARED_INTEGERS, swapped ? b : a, swapped ? a : b},
		(uint8_t)(whens[random_below(two_unknowns ? 5 : 6)] + random_below(2))};
}

static void check_against_all_values(bool two_unknowns, uint32_t rounds)
{
	uint32_t decided = 0;
	for (uint32_t round = 0; round < rounds; round++) {
		struct rk_claim claim = random_claim(two_unknowns),
				facts[] = {random_claim(two_unknowns), random_claim(two_unknowns)};
		bool can[2] = {0};
		for (uint32_t both = 0; both < (two_unknowns ? 1U << 16 : 1U << 8); both++) {
			const uint8_t symbols[] = {0, (uint8_t)both, (uint8_t)(both >> 8)};
			if (holds(&facts[0], symbols) && holds(&facts[1], symbols))
				can[holds(&claim, symbols)] = true;
		}
		assert_int_equal(rk_claim_truth(&claim, facts, 2), can[0] == can[1] ? RK_OPEN
								   : can[1] ? RK_HOLDS_ALWAYS
									    : RK_FAILS_ALWAYS);
		decided += can[0] != can[1];
	}
	assert_in_range(decided, rounds / 10, rounds - rounds / 10);
}

TEST(decides_ranges_of_one_unknown)
{
	check_against_all_values(false, 20000);
}

TEST(decides_orders_of_two_unknowns)
{
	check_against_all_values(true, 300);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decides_ranges_of_one_unknown),
		cmocka_unit_test(decides_orders_of_two_unknowns),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
