#include "source/outline.h"

#include "unit.h"

// The definitions as "name:first-last", separated by spaces.
static void assert_outline(const char *source, const char *expected)
{
	RK_SCRATCH arena = {0};
	struct rk_text text = rk_text_split(&arena, rk_str(source));
	struct rk_text code = rk_text_without_comments(&arena, &text);
	struct rk_outline outline = rk_outline_find(&arena, &code);
	const char *found = "";
	rk_each (d, &outline.list)
		found = rk_format(&arena, "%s%s%.*s:%u-%u", found, *found ? " " : "",
				  RK_STR_ARG(d->name), d->first, d->last);
	assert_string_equal(found, expected);
}

TEST(finds_c_functions)
{
	assert_outline("int g(void);\nstruct __attribute__((packed)) s { int (*p)(int); };\n"
		       "int t[] = { F(1), {2} };\nstatic __attribute__((cold)) int\nf(int a)\n{\n"
		       "if (a) { g(); }\n}\n",
		       "f:5-8");
}

TEST(ignores_braces_that_are_not_code)
{
	assert_outline("#define OPEN(x) \\\n{\nvoid f() { // }\n/* }\n} */ puts(\"\\\"}//\"); "
		       "c = '}' + 1'000;\n}\nvoid g() {}",
		       "f:3-6 g:7-7");
}

TEST(ignores_what_raw_strings_hold)
{
	assert_outline("void f() {\nputs(R\"(\nrm dir/* }\n)\");\n}\n"
		       "void g() { puts(u8R\"x(\"})\" {)x\"); puts(FOR\"(\"); }\nvoid h() {}",
		       "f:1-5 g:6-6 h:7-7");
}

TEST(takes_each_branch_of_a_condition_alone)
{
	assert_outline("void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}\n}\nvoid g() {}\n",
		       "f:1-8 g:9-9");
}

TEST(finds_cxx_functions)
{
	assert_outline("namespace n VISIBLE(x) {\nclass B : public A {\npublic:\n"
		       "B(int x = 0) : a(1), b{2}\n{}\nbool operator==(B) const { return 1; }\n};\n"
		       "template <typename T = int> T B::get() const noexcept(true) {\n"
		       "return [](int) { return 1; }(2);\n}\n}\n",
		       "B:4-5 operator:6-6 get:8-10");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_c_functions),
		cmocka_unit_test(ignores_braces_that_are_not_code),
		cmocka_unit_test(ignores_what_raw_strings_hold),
		cmocka_unit_test(takes_each_branch_of_a_condition_alone),
		cmocka_unit_test(finds_cxx_functions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
