// A preloaded library that checks bursts. It emulates one as the recorder does, and then
// single-steps the program through the same code. Zydis says where each instruction ends, so any
// other step is a taken branch. At the burst's end the registers must agree too.
//
// STEPPER_LOG names a file that gets a line for each burst: "right" or "wrong", its length, why it
// ended, and the code where it did. STEPPER_BURST is the length to ask for. The program must have
// one thread.
#include "isa/machine.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	MAX_BURST = 4096,
	TRAP_FLAG = 0x100,
	INTERVAL = 400000, // nanoseconds
};

static struct machine predicted, real;
static struct rk_burst *burst;
static uint32_t most, matched;
static uint64_t previous;
static ZydisDecoder decoder;
static timer_t timer;
static long log_file;

static void wait_for_next(void)
{
	timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = INTERVAL}, NULL);
}

static void finish(ucontext_t *context, bool right)
{
	char line[128];
	uint64_t code = 0;
	if (burst->ending != RK_END_MEMORY)
		memcpy(&code, as_pointer(burst->stop), sizeof(code));
	int length =
		snprintf(line, sizeof(line), "%s %u %u %016" PRIx64 "\n", right ? "right" : "wrong",
			 burst->length, burst->ending, __builtin_bswap64(code));
	SYSTEM(write, log_file, line, length);
	context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
	wait_for_next();
}

static void on_timer(int number, siginfo_t *info, void *given)
{
	(void)number;
	(void)info;
	ucontext_t *context = given;
	if (machine_was_in_kernel(context)) {
		wait_for_next();
		return;
	}
	memory_reset(&predicted.memory, true, 0);
	machine_load(&predicted, context);
	machine_burst(&predicted, most, burst);
	matched = 0;
	previous = burst->start;
	if (!burst->length && burst->start == burst->stop)
		finish(context, true);
	else
		context->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static bool same_registers(const ucontext_t *context)
{
	machine_load(&real, context);
	// An instruction that ended the burst may have been half done.
	return burst->ending != RK_END_FULL ||
	       memcmp(real.registers, predicted.registers, sizeof(real.registers)) == 0;
}

static void on_step(int number, siginfo_t *info, void *given)
{
	(void)number;
	(void)info;
	ucontext_t *context = given;
	uint64_t from = previous, to = previous = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
	ZydisDecodedInstruction insn;
	ZydisDecoderDecodeInstruction(&decoder, NULL, as_pointer(from),
				      ZYDIS_MAX_INSTRUCTION_LENGTH, &insn);
	if (to == from && insn.meta.category == ZYDIS_CATEGORY_STRINGOP)
		return;
	// No two readings of the clock agree, so nothing that follows can be compared.
	if (insn.mnemonic == ZYDIS_MNEMONIC_RDTSC || insn.mnemonic == ZYDIS_MNEMONIC_RDTSCP) {
		burst->length = matched;
		finish(context, true);
		return;
	}
	const struct rk_taken *due = &burst->branches[matched];
	if (matched < burst->length && due->from == from && due->to == to && insn.meta.branch_type)
		matched++;
	else if (to != from + insn.length) {
		finish(context, false);
		return;
	}
	if (matched == burst->length && to == burst->stop)
		finish(context, same_registers(context));
}

static __attribute__((constructor)) void start(void)
{
	const char *path = getenv("STEPPER_LOG"), *length = getenv("STEPPER_BURST");
	if (!path || !length)
		abort();
	most = (uint32_t)strtoul(length, NULL, 10);
	if (most > MAX_BURST)
		abort();
	burst = calloc(1, rk_burst_size(MAX_BURST));
	log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	machine_prepare();
	static char stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
	struct sigaction action = {.sa_sigaction = on_step,
				   .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
	sigaction(SIGTRAP, &action, NULL);
	action.sa_sigaction = on_timer;
	sigaction(SIGURG, &action, NULL);
	timer_create(CLOCK_MONOTONIC,
		     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG},
		     &timer);
	wait_for_next();
}
