#include "arch/arch.h"

#include <pthread.h>

extern const struct rk_arch rk_x86_64, rk_aarch64;

static const struct rk_arch *const known[] = {&rk_x86_64, &rk_aarch64};

static void set_up(void)
{
	for (size_t i = 0; i < RK_LENGTH(known); i++)
		if (known[i]->set_up)
			known[i]->set_up();
}

const struct rk_arch *rk_arch_find(uint16_t machine)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, set_up);
	for (size_t i = 0; i < RK_LENGTH(known); i++)
		if (known[i]->machine == machine)
			return known[i];
	return NULL;
}

enum rk_op_class rk_arch_class(const struct rk_arch *arch, enum rk_insn_kind kind, uint16_t op)
{
	static const uint8_t by_kind[RK_INSN_TRAP + 1] = {
		[RK_INSN_SHUFFLE] = RK_CLASS_COPY,	 [RK_INSN_STORE] = RK_CLASS_STORE,
		[RK_INSN_CALL] = RK_CLASS_CALL,		 [RK_INSN_JUMP] = RK_CLASS_CALL,
		[RK_INSN_INDIRECT_JUMP] = RK_CLASS_CALL, [RK_INSN_BRANCH] = RK_CLASS_BRANCH,
		[RK_INSN_RETURN] = RK_CLASS_RETURN};
	return kind == RK_INSN_PLAIN ? arch->classify(op) : by_kind[kind];
}
