// The functions under test are assembly in this program, which reads its own file.
#include "rewrite/liveness.h"
#include "unit.h"

#define FUNCTION(name, code) \
	__asm__(".text\n.type " #name ", @function\n" #name ":\n" code "\n.size " #name \
		", . - " #name)

FUNCTION(sample_leaf, "mov $1, %ecx; mov %rcx, %rax; ret");
FUNCTION(sample_caller, "mov $1, %r11d; call sample_leaf; add %r11, %rax; ret");
FUNCTION(sample_outward, "nop; call *8(%rdi); ret");
FUNCTION(sample_flags, "cmp %rsi, %rdi; inc %rax; shl %cl, %rdx; jb 1f; je 1f; nop; 1: ret");
FUNCTION(sample_loop, "xor %ecx, %ecx; 1: add %r8, %rax; mov $0, %r8d; dec %rcx; jnz 1b; ret");
FUNCTION(sample_partial,
	 "mov $1, %cl; cmove %rax, %rsi; sqrtsd %xmm0, %xmm3; lea (%rcx,%rsi), %rax;"
	 "movaps %xmm3, %xmm0; ret");
FUNCTION(sample_vectors,
	 "vmovaps %ymm4, %ymm5; vaddps %zmm5, %zmm5, %zmm20{%k2};"
	 "vmovaps %zmm20, (%rdi); kxorw %k1, %k1, %k2; vpxor %xmm4, %xmm4, %xmm4; ret");
FUNCTION(sample_unknown, "mov $1, %ecx; jmp *%rax");
FUNCTION(sample_saver, "push %r11; mov $1, %r11d; pop %r11; nop; ret");
FUNCTION(sample_x87, "fld1; nop; ret");

static struct rk_pool pool;
static struct rk_binary binary;

static rk_regs live(const char *name, uint32_t insn)
{
	RK_SCRATCH scratch = {0};
	uint32_t function =
		rk_symbols_find(&binary.symbols, rk_format(&scratch, "%s/1", name))->function;
	assert_null(rk_binary_load(&binary, &function, 1));
	struct rk_liveness liveness =
		rk_liveness_compute(&scratch, &binary, function, (struct rk_liveness_facts){0});
	return rk_live_before(&liveness, insn);
}

#define assert_live(name, insn, set) assert_true((live(#name, insn) & (set)) == (set))
#define assert_dead(name, insn, set) assert_true((live(#name, insn) & (set)) == 0)

TEST(callers_may_keep_values_in_what_a_function_leaves_alone)
{
	assert_live(sample_leaf, 0, RK_REG(RK_R11) | RK_REG_VECTOR(9) | RK_REGS_PRESERVED);
	assert_dead(sample_leaf, 0, RK_REG(RK_RCX) | RK_REG(RK_RAX) | RK_REGS_FLAGS | RK_REG_X87);
	assert_live(sample_caller, 1, RK_REG(RK_R11));
	assert_dead(sample_caller, 0, RK_REG(RK_R11));
	assert_live(sample_saver, 3, RK_REG(RK_R11));
}

TEST(a_call_out_of_sight_frees_the_scratch_registers)
{
	assert_live(sample_outward, 0, RK_REGS_ARGUMENTS);
	assert_dead(sample_outward, 0, RK_REG(RK_R11) | RK_REG_VECTOR(9) | RK_REGS_MASKS);
}

TEST(flags_live_one_by_one)
{
	assert_dead(sample_flags, 0, RK_REGS_FLAGS);
	assert_true((live("sample_flags", 1) & RK_REGS_FLAGS) == RK_REG_CF);
	assert_true((live("sample_flags", 2) & RK_REGS_FLAGS) == (RK_REG_CF | RK_REG_ZF));
}

TEST(values_live_around_loops)
{
	assert_dead(sample_loop, 0, RK_REG(RK_RCX));
	assert_dead(sample_loop, 2, RK_REG(RK_R8));
	assert_live(sample_loop, 4, RK_REG(RK_R8) | RK_REG(RK_RCX) | RK_REG_ZF);
}

TEST(partial_and_conditional_writes_keep_the_old_value)
{
	assert_live(sample_partial, 0, RK_REG(RK_RCX) | RK_REG(RK_RSI) | RK_REG_XMM(3));
	assert_live(sample_vectors, 0, RK_REG_VECTOR(20) | RK_REG_MASK(2) | RK_REG_YMM_HIGH(4));
	assert_dead(sample_vectors, 0, RK_REG_VECTOR(5) | RK_REG_ZMM_HIGH(4));
	assert_dead(sample_vectors, 3, RK_REG_MASK(2) | RK_REG_VECTOR(4));
	assert_live(sample_x87, 1, RK_REG_X87);
}

TEST(everything_is_live_at_an_unknown_jump)
{
	assert_live(sample_unknown, 1, RK_REGS_ALL);
}

int main(void)
{
	rk_pool_init(&pool, 1, NULL);
	if (rk_binary_open(&pool, "/proc/self/exe", RK_CODE_ONLY, &binary))
		return 1;
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_may_keep_values_in_what_a_function_leaves_alone),
		cmocka_unit_test(a_call_out_of_sight_frees_the_scratch_registers),
		cmocka_unit_test(flags_live_one_by_one),
		cmocka_unit_test(values_live_around_loops),
		cmocka_unit_test(partial_and_conditional_writes_keep_the_old_value),
		cmocka_unit_test(everything_is_live_at_an_unknown_jump),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	rk_binary_close(&binary);
	rk_pool_deinit(&pool);
	return failures;
}
