// Compiled into the seeds of fuzz_binary and fuzz_line_table: a jump table, a computed goto, an
// inlined call, a cold part, a landing pad and a tail call.
void hit(int), miss(int);
__attribute__((cold, noreturn)) void fail(int);

static inline void check(int i)
{
	if (i < 0)
		fail(i);
}

void choose(int i)
{
	check(i);
	switch (i) {
	case 0:
		hit(7);
		break;
	case 1:
		miss(3);
		break;
	case 2:
		hit(1);
		[[fallthrough]];
	case 3:
		miss(9);
		[[fallthrough]];
	case 4:
		hit(i);
	}
	miss(i);
}

void interpret(const unsigned char *code)
{
	static const void *const steps[] = {&&again, &&stop};
again:
	try {
		choose(*code);
	} catch (int error) {
		miss(error);
	}
	goto *steps[*code++];
stop:
	hit(0);
}
