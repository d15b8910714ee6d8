#include "arch/arch.h"

#include <pthread.h>

extern const struct rk_arch rk_x86_64;

static const struct rk_arch *const known[] = {&rk_x86_64};

static void set_up(void)
{
	for (size_t i = 0; i < RK_LENGTH(known); i++)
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
