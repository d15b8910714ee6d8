// Keeps each kind of state live across a load, and prints it.
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))

static volatile long word = 3;
static volatile double real = 0.1;

static APART long load(void)
{
	return word;
}

// gcc knows which registers `load` leaves alone, and keeps these values there.
static APART double across_calls(long a, long b, double x, double y)
{
	for (int i = 0; i < 5; i++) {
		a = a * 3 + load() + b;
		b ^= a;
		x = x * y + (double)load();
		y += x / 7;
	}
	return (double)(a + b) + x + y;
}

static APART long double extended(long double x)
{
	for (int i = 0; i < 9; i++)
		x = x / 3 + real;
	return x;
}

static APART double passes_through(double x)
{
	(void)word;
	return x;
}

static APART long in_red_zone(void)
{
	volatile long slots[12];
	long sum = 0;
	for (int i = 0; i < 12; i++)
		slots[i] = i * word;
	for (int i = 0; i < 12; i++)
		sum += slots[i] * word;
	return sum;
}

static APART unsigned flags_of(long a, long b)
{
	unsigned char carry, overflow, zero, sign, parity;
	long loaded;
	__asm__("cmp %7, %6; mov %8, %5; setc %0; seto %1; setz %2; sets %3; setp %4"
		: "=r"(carry), "=r"(overflow), "=r"(zero), "=r"(sign), "=r"(parity), "=r"(loaded)
		: "r"(a), "r"(b), "m"(word)
		: "cc");
	return carry | overflow << 1U | zero << 2U | sign << 3U | parity << 4U;
}

__attribute__((target("avx512bw"))) static APART void widest(void)
{
	int32_t lanes[16];
	__asm__("mov $0x5a5a, %%eax; kmovd %%eax, %%k3; vpbroadcastd %%eax, %%zmm29\n"
		"vpbroadcastd %%eax, %%zmm9; vpbroadcastd %%eax, %%ymm12; mov %1, %%rax\n"
		"vpaddd %%zmm9, %%zmm29, %%zmm29%{%%k3%}; vpaddd %%ymm12, %%ymm12, %%ymm12\n"
		"vpaddd %%zmm12, %%zmm29, %%zmm29; vmovups %%zmm29, %0"
		: "=m"(lanes)
		: "m"(word)
		: "rax", "k3", "xmm9", "xmm12", "xmm29");
	for (int i = 0; i < 16; i++)
		printf("%x ", lanes[i]);
}

int main(void)
{
	double (*volatile pointer)(double) = passes_through;
	printf("%a %La %a %ld\n", across_calls(word, 2, real, 1.5), extended(real), pointer(2.5),
	       in_red_zone());
	const long values[] = {INT64_MIN, -1, 0, 1, INT64_MAX};
	for (int i = 0; i < 25; i++)
		printf("%x ", flags_of(values[i / 5], values[i % 5]));
	if (__builtin_cpu_supports("avx512bw"))
		widest();
	return 0;
}
