// The shapes of code that compilers give AArch64 programs. It includes no header.
#define KEEP __attribute__((noinline))

volatile int sink;
int counter, numbers[64];
int puts(const char *);

KEEP void mark(int value)
{
	sink += value;
}

#define CASE(n, work) \
	case n: \
		__asm__ volatile("// " #n); \
		work; \
		sink ^= n * 5 + 1; \
		break;
// clang-format off
#define CASES(work) \
	CASE(0, work) CASE(1, work) CASE(2, work) CASE(3, work) CASE(4, work) CASE(5, work) \
	CASE(6, work) CASE(7, work) CASE(8, work) CASE(9, work) CASE(10, work) CASE(11, work) \
	CASE(12, work) CASE(13, work)
// clang-format on
#define TIMES_8(work) work, work, work, work, work, work, work, work

// NOLINTBEGIN(bugprone-switch-missing-default-case,bugprone-macro-repeated-side-effects): shapes
KEEP void byte_table(unsigned i)
{
	switch (i % 17) {
	case 14:
		mark(6);
		// fall through
		CASES(mark(1))
	}
}

KEEP void wide_table(unsigned i)
{
	switch (i % 15) {
		CASES((TIMES_8((sink++, sink++)), mark(2)))
	}
}

// With no range check, only the code says where this table ends and the next begins.
KEEP void unchecked_table(unsigned i)
{
	switch (i) {
		CASES(sink++)
	default:
		__builtin_unreachable();
	}
}

KEEP void table_in_loop(unsigned n)
{
	for (unsigned i = 0; i < n; i++)
		switch (sink & 15) {
			CASES(mark((int)i))
		}
}
// NOLINTEND(bugprone-switch-missing-default-case,bugprone-macro-repeated-side-effects)

KEEP void threaded(const unsigned char *code)
{
	static const void *const handlers[] = {&&up, &&down, &&call, &&stop};
	goto *handlers[*code++];
up:
	sink++;
	goto *handlers[*code++];
down:
	sink -= 2;
	goto *handlers[*code++];
call:
	mark(3);
	goto *handlers[*code++];
stop:
	sink = 5;
}

KEEP void atomics(int i)
{
	int expected = i;
	if (__atomic_compare_exchange_n(&counter, &expected, i + 2, 0, __ATOMIC_SEQ_CST,
					__ATOMIC_SEQ_CST))
		mark(__atomic_fetch_add(&counter, 1, __ATOMIC_ACQ_REL));
}

KEEP void vectors(int n)
{
	for (int i = 0; i < n; i++)
		numbers[i] += numbers[i] > 40 ? -i : n;
}

int main(void)
{
	for (unsigned i = 0; i < 30; i++) {
		byte_table(i);
		wide_table(i);
		unchecked_table(i % 14);
		table_in_loop(i % 4);
		threaded((const unsigned char *)"\0\1\2\0\0\2\1\3" + i % 5);
		atomics((int)i);
		vectors((int)i);
		if (i % 10 == 0)
			puts("tick");
	}
}
