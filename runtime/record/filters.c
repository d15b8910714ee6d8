// A filter is a program in classic BPF, which jumps only forwards. The copies lie in the channel,
// because a filter outlasts exec and this library does not. A set has a bit for each copy. A filter
// is taken to hold for every thread of its process, which can cost samples but never the program.
#include "filters.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <string.h>

// In a set, this stands for a filter that there was no room for. It allows nothing.
#define UNKNOWN_FILTER (UINT64_C(1) << RK_CHANNEL_FILTERS)

static struct rk_channel *channel;
static _Atomic uint64_t in_force;

// Returns the number after "Seccomp_filters:" in the process's status. The loader has just made the
// same three calls.
static uint32_t count_filters(void)
{
	static const char label[] = "\nSeccomp_filters:\t";
	long file = SYSTEM(openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC), length;
	uint32_t matched = 0, count = 0;
	char text[2048] = "";
	while (file >= 0 && (length = SYSTEM(read, file, text, sizeof(text))) > 0) {
		for (const char *at = text; at < text + length; at++) {
			if (!label[matched] && *at != '\n')
				count = 10 * count + (uint32_t)(*at - '0');
			else
				matched = *at == label[matched] ? matched + 1 : *at == '\n';
		}
	}
	SYSTEM(close, file);
	return count;
}

bool filters_prepare(struct rk_channel *shared)
{
	channel = shared;
	uint32_t count = count_filters(), seen = channel->num_filters;
	if (count <= channel->recorder_filters)
		return true;
	in_force = seen > RK_CHANNEL_FILTERS ? UNKNOWN_FILTER : (UINT64_C(1) << seen) - 1;
	return count <= channel->recorder_filters + channel->filters_installed;
}

static bool is_copy(const struct rk_channel_filter *copy, const struct sock_filter *rules,
		    unsigned count)
{
	const uint8_t *a = (const uint8_t *)&channel->rules[copy->first],
		      *b = (const uint8_t *)rules;
	bool same = copy->count == count;
	for (size_t i = 0; same && i < count * sizeof(*rules); i++)
		same = a[i] == b[i];
	return same;
}

uint64_t filters_keep(const struct sock_filter *rules, unsigned count)
{
	for (uint32_t i = 0; i < channel->num_filters && i < RK_CHANNEL_FILTERS; i++)
		if (is_copy(&channel->filters[i], rules, count))
			return UINT64_C(1) << i;
	uint32_t place = channel->num_filters++;
	if (place >= RK_CHANNEL_FILTERS)
		return UNKNOWN_FILTER;
	// Without its rules, a copy allows nothing.
	uint32_t first = atomic_fetch_add(&channel->num_rules, count);
	if (first + count > RK_CHANNEL_RULES)
		return UNKNOWN_FILTER;
	memcpy(&channel->rules[first], rules, count * sizeof(*rules));
	channel->filters[place].first = first;
	channel->filters[place].count = count;
	return UINT64_C(1) << place;
}

uint64_t filters_add(uint64_t set)
{
	return set & ~atomic_fetch_or(&in_force, set);
}

void filters_remove(uint64_t set)
{
	in_force &= ~set;
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
	switch (operation) {
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_DIV:
		return b ? a / b : 0;
	case BPF_OR:
		return a | b;
	case BPF_AND:
		return a & b;
	case BPF_XOR:
		return a ^ b;
	case BPF_LSH:
		return a << b % 32;
	case BPF_RSH:
		return a >> b % 32;
	default:
		return -a;
	}
}

// How many rules a jump skips.
static uint32_t distance(struct sock_filter rule, uint32_t a, uint32_t b)
{
	switch (BPF_OP(rule.code)) {
	case BPF_JA:
		return rule.k;
	case BPF_JEQ:
		return a == b ? rule.jt : rule.jf;
	case BPF_JGT:
		return a > b ? rule.jt : rule.jf;
	case BPF_JGE:
		return a >= b ? rule.jt : rule.jf;
	default:
		return a & b ? rule.jt : rule.jf;
	}
}

static uint32_t load(struct sock_filter rule, const struct seccomp_data *call,
		     const uint32_t *scratch)
{
	uint32_t value = rule.k;
	if (BPF_MODE(rule.code) == BPF_ABS && rule.k <= sizeof(*call) - sizeof(value))
		memcpy(&value, (const char *)call + rule.k, sizeof(value));
	else if (BPF_MODE(rule.code) == BPF_MEM)
		value = scratch[rule.k % BPF_MEMWORDS];
	else if (BPF_MODE(rule.code) == BPF_LEN)
		value = sizeof(*call);
	return value;
}

// Returns the filter's verdict.
static uint32_t run(const struct rk_channel_filter *filter, const struct seccomp_data *call)
{
	uint32_t a = 0, x = 0, scratch[BPF_MEMWORDS] = {0};
	for (uint64_t next = 0; next < filter->count && next < BPF_MAXINSNS; next++) {
		struct sock_filter rule = channel->rules[(filter->first + next) % RK_CHANNEL_RULES];
		uint32_t operand = BPF_SRC(rule.code) == BPF_X ? x : rule.k;
		switch (BPF_CLASS(rule.code)) {
		case BPF_LD:
			a = load(rule, call, scratch);
			break;
		case BPF_LDX:
			x = load(rule, call, scratch);
			break;
		case BPF_ST:
		case BPF_STX:
			scratch[rule.k % BPF_MEMWORDS] = BPF_CLASS(rule.code) == BPF_ST ? a : x;
			break;
		case BPF_ALU:
			a = calculate(BPF_OP(rule.code), a, operand);
			break;
		case BPF_JMP:
			next += distance(rule, a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(rule.code) == BPF_A ? a : rule.k;
		default: // one register is copied to the other
			a = x = BPF_MISCOP(rule.code) == BPF_TAX ? a : x;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

bool filters_in_set_allow(uint64_t set, long number, const long arguments[NUM_ARGUMENTS])
{
	if (set & UNKNOWN_FILTER)
		return false;
	struct seccomp_data call = {.nr = (int)number,
				    .arch = system_architecture,
				    .instruction_pointer = (uint64_t)system_call_site};
	if (arguments)
		memcpy(call.args, arguments, sizeof(call.args));
	for (; set; set &= set - 1) {
		uint32_t verdict = run(&channel->filters[__builtin_ctzll(set)], &call);
		if ((verdict & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_ALLOW &&
		    (verdict & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_LOG)
			return false;
	}
	return true;
}

bool filters_allow(long number, const long arguments[NUM_ARGUMENTS])
{
	uint64_t set = in_force;
	return !set || filters_in_set_allow(set, number, arguments);
}
