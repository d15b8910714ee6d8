// Threads that throw, catch, switch, call through pointers and longjmp. The first argument is the
// number of threads, and the second that of rounds. The output depends on nothing else.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <pthread.h>

#define APART __attribute__((noinline))

namespace
{
struct Odd {
	unsigned value;
};

struct Big : Odd {
};

struct Guard {
	unsigned &sum;
	~Guard()
	{
		sum += 3;
	}
};

struct Shape {
	virtual unsigned area(unsigned side) const = 0;
};

struct Square : Shape {
	unsigned area(unsigned side) const override
	{
		return side * side;
	}
};

struct Strip : Shape {
	unsigned area(unsigned side) const override
	{
		return side + 7;
	}
};

const Square square;
const Strip strip;
const Shape *volatile shapes[] = {&square, &strip, &strip};
unsigned rounds;
} // namespace

extern "C" {
APART unsigned risky(unsigned n, unsigned &sum)
{
	Guard guard{sum};
	if (n % 61 == 0)
		throw Odd{n};
	if (n % 97 == 0)
		throw Big{{n / 2}};
	if (n % 101 == 0)
		throw 5;
	return n >> 3;
}

APART unsigned middle(unsigned n, unsigned &sum)
{
	unsigned first = risky(n, sum);
	return first ^ risky(n + 1, sum);
}

APART unsigned choose(unsigned n, unsigned x)
{
	switch (n % 9) {
	case 0:
		return x * 3;
	case 1:
		return x / (n | 1);
	case 2:
		x ^= n;
		[[fallthrough]];
	case 3:
		return x + 11;
	case 5:
		return shapes[n % 3]->area(x);
	case 6:
		return x << n % 5;
	case 7:
		return x - n;
	default:
		return ~x;
	}
}

APART unsigned interpret(unsigned program)
{
	static const void *const labels[] = {&&add, &&twice, &&mix, &&stop};
	unsigned x = 1;
	program |= 3U << 16;
#define NEXT goto *labels[(program >>= 2) & 3]
	NEXT;
add:
	x += program;
	NEXT;
twice:
	x *= 2;
	NEXT;
mix:
	x ^= x >> 3;
	NEXT;
stop:
	return x;
}

// Far more paths than have counters.
APART unsigned branchy(unsigned n)
{
	volatile unsigned x = 0;
#define STEP(k) \
	if (n >> (k) % 7 & 1) \
		x = x + (k);
#define STEPS(k) STEP(k) STEP(k + 1) STEP(k + 2) STEP(k + 3) STEP(k + 4) STEP(k + 5)
	STEPS(0) STEPS(6) STEPS(12) STEPS(18) STEPS(24) STEPS(30) return x;
}

APART void dive(std::jmp_buf back, unsigned depth, volatile unsigned &sum)
{
	if (!depth)
		std::longjmp(back, 1);
	if (depth < 100)
		dive(back, depth - 1, sum);
	sum = sum + 1;
}

APART unsigned escape(unsigned n)
{
	std::jmp_buf back;
	volatile unsigned sum = n;
	if (!setjmp(back))
		dive(back, n % 4 + (n & 4) * 50, sum);
	return sum;
}

APART void *work(void *result)
{
	unsigned &sum = *static_cast<unsigned *>(result), seed = sum;
	for (unsigned round = 0; round < rounds; round++) {
		seed = seed * 1103515245 + 12345;
		unsigned n = seed >> 12;
		try {
			sum += middle(n, sum);
		} catch (const Big &big) {
			sum ^= big.value;
		} catch (const Odd &odd) {
			sum += odd.value;
		} catch (...) {
			sum++;
		}
		sum = choose(n, sum) + interpret(n) + branchy(n) + escape(n);
	}
	return nullptr;
}
}

int main(int, char **argv)
{
	unsigned count = std::atoi(argv[1]), sums[16];
	pthread_t threads[16];
	rounds = std::atoi(argv[2]);
	for (unsigned t = 0; t < count; t++) {
		sums[t] = t;
		pthread_create(&threads[t], nullptr, work, &sums[t]);
	}
	for (unsigned t = 0; t < count; t++) {
		pthread_join(threads[t], nullptr);
		std::printf("%u\n", sums[t]);
	}
}
