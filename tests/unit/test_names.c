// The names of functions and of files.
#include "base/file.h"
#include "binary/name.h"
#include "match/files.h"
#include "unit.h"

TEST(symbols_split_into_parts)
{
	static const char *const cases[][2] = {
		{"main", "|main||"},
		{"parse.isra.0.cold", "|parse||.isra.0.cold"},
		{"_ZN2ns3BoxIiE3getEi.isra.0", "ns::Box<int>|get|(int)|.isra.0"},
		{"_ZNK1A4sizeEv", "A|size|() const|"},
		{"_ZN1AD2Ev", "A|~A|()|"},
		{"_Z3maxIiET_S0_S0_", "|max|<int>(int, int)|"},
		{"_ZN1AclEi", "A|operator()|(int)|"},
		{"_ZN1AixEm", "A|operator[]|(unsigned long)|"},
		{"_ZN1AlsEi", "A|operator<<|(int)|"},
		{"_ZN1AltEi", "A|operator<|(int)|"},
		{"_ZN1AptEv", "A|operator->|()|"},
		{"_ZN12_GLOBAL__N_14stepEN1a1BE", "(anonymous namespace)|step|(a::B)|"},
		{"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}|operator()|(int) const|"},
		{"_ZN4core3fmt5write17h0123456789abcdefE.llvm.7", "core::fmt|write||.llvm.7"},
		{"_RNvNtCs1234_4demo5parse4next", "demo::parse|next||"},
		{"_Z999broken", "|_Z999broken||"},
		{"", "|||"},
	};
	RK_SCRATCH scratch = {0};
	for (size_t i = 0; i < RK_LENGTH(cases); i++) {
		struct rk_name_parts parts = rk_name_split(&scratch, cases[i][0]);
		assert_string_equal(rk_format(&scratch, "%.*s|%.*s|%.*s|%.*s",
					      RK_STR_ARG(parts.space), RK_STR_ARG(parts.base),
					      RK_STR_ARG(parts.parameters),
					      RK_STR_ARG(parts.suffix)),
				    cases[i][1]);
	}
}

TEST(a_symbol_has_the_key_of_its_name_in_the_source)
{
	assert_int_equal(rk_name_key_of_symbol("_Z3maxIiET_S0_S0_.part.0"),
			 rk_name_key_of_source("max<int>"));
	assert_int_equal(rk_name_key_of_symbol("_ZN1AlsEi"), rk_name_key_of_source("operator<<"));
	assert_int_not_equal(rk_name_key_of_symbol("_ZN1AltEi"),
			     rk_name_key_of_source("operator<<"));
}

TEST(a_function_answers_to_what_users_type)
{
	const char *symbol = "_ZN2ns3getEi.isra.0";
	const char *yes[] = {symbol, "_ZN2ns3getEi", "_ZN2ns3getEi.isra.0/2",
			     "get",  "ns::get",	     "ns::get(int)"};
	const char *no[] = {"", "ge", "ns", "other::get", "ns::get(long)", "_ZN2ns3getEi.isra.0/1"};
	for (size_t i = 0; i < RK_LENGTH(yes); i++)
		assert_true(rk_name_answers_to(symbol, 2, yes[i]));
	for (size_t i = 0; i < RK_LENGTH(no); i++)
		assert_false(rk_name_answers_to(symbol, 2, no[i]));
}

TEST(paths_join)
{
	static const char *const cases[][3] = {
		{"/a/b", "c.c", "/a/b/c.c"},
		{"/a/b/", ".//c/../d.c", "/a/b/d.c"},
		{"/a/b", "/x/./y.c", "/x/y.c"},

		{"/a", "..", "/"},
		{"/a", "../../x.c", "/x.c"},
		{"a", "../../x.c", "../x.c"},
		{"..", "../x.c", "../../x.c"},
		{".", "x.c", "x.c"},
		{"", "x.c", "x.c"},
		{"my dir", "..x/...", "my dir/..x/..."},
	};
	RK_SCRATCH scratch = {0};
	for (size_t i = 0; i < RK_LENGTH(cases); i++)
		assert_string_equal(rk_path_join(&scratch, cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(files_pair_by_name_then_folders_then_similarity)
{
	static const char *const cases[][2] = {
		{"/v1/src/main.c", "/v2/app/main.c"},
		{"/v1/net/util.c", "/v2/net/util.c"},
		{"/v1/disk/util.c", "/v2/lib/disk/util.c"},
		{"/v1/parser/init.c", "/v2/parsers/init.c"},
		{"/v1/backend/init.c", "/v2/back_end/init.c"},
		{"/v1/table.c", "/v2/table.cc"},
		{"/v1/table.h", "/v2/table.hpp"},
		// These have no partner.
		{"/v1/list.h", "/v2/list.c"},
		{"/v1/gone.c", "/v2/fresh.c"},
	};
	enum {
		COUNT = RK_LENGTH(cases),
		PAIRED = COUNT - 2
	};
	struct rk_source_file old[COUNT] = {0}, new[COUNT] = {0};
	for (uint32_t i = 0; i < COUNT; i++) {
		old[i].path = cases[i][0];
		new[COUNT - 1 - i].path = cases[i][1];
	}
	RK_SCRATCH scratch = {0};
	for (enum rk_metric metric = RK_LEVENSHTEIN; metric <= RK_LCS; metric++) {
		uint32_t *partner = rk_match_files(&scratch, metric, old, COUNT, new, COUNT);
		for (uint32_t i = 0; i < COUNT; i++)
			assert_int_equal(partner[i], i < PAIRED ? COUNT - 1 - i : RK_NONE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_split_into_parts),
		cmocka_unit_test(a_symbol_has_the_key_of_its_name_in_the_source),
		cmocka_unit_test(a_function_answers_to_what_users_type),
		cmocka_unit_test(paths_join),
		cmocka_unit_test(files_pair_by_name_then_folders_then_similarity),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
