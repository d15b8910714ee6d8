// Tasks that would deadlock or lose updates if they yielded at every load.
#include <rekindle/co.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>

#define APART extern "C" __attribute__((noinline))

static volatile long word = 1;
static long locked_total, wrapped_total, spun_total, results[8];

static std::atomic<int> sorting;
static long started, overtaken;
static std::mutex mutex, second_mutex;
static std::shared_mutex shared_mutex;
static std::atomic_flag flag;

APART long under_lock()
{
	return word + 1;
}
APART long under_wrapper()
{
	return word + 2;
}
APART long under_spin()
{
	return word + 3;
}
APART long under_several()
{
	return word + 5;
}
APART long after_lock()
{
	return word + 4;
}
APART long under_callback()
{
	return word;
}
APART void acquire()
{
	pthread_mutex_lock(mutex.native_handle());
}
APART void release()
{
	pthread_mutex_unlock(mutex.native_handle());
}

APART long takes_lock()
{
	{
		std::lock_guard<std::mutex> guard(mutex);
		locked_total += under_lock();
	}
	return after_lock();
}

APART void locks_in_loop(size_t rounds)
{
	while (rounds--) {
		pthread_mutex_lock(mutex.native_handle());
		locked_total += under_lock();
		pthread_mutex_unlock(mutex.native_handle());
	}
}

APART void takes_several()
{
	{
		std::scoped_lock unlike(mutex, shared_mutex);
		locked_total += under_several();
	}
	std::scoped_lock alike(mutex, second_mutex);
	locked_total += under_several();
}

APART void uses_wrapper()
{
	acquire();
	wrapped_total += under_wrapper();
	release();
}

APART void spins()
{
	while (flag.test_and_set(std::memory_order_acquire)) {
	}
	spun_total += under_spin();
	flag.clear(std::memory_order_release);
}

APART int compare(const void *a, const void *b)
{
	return int(*static_cast<const long *>(a) -
		   *static_cast<const long *>(b) * under_callback());
}

APART long sorts(long i)
{
	long numbers[] = {5, i, 3};
	++sorting;
	qsort(numbers, 3, sizeof(long), compare);
	if (--sorting)
		abort();
	return numbers[0];
}

APART long reads_errno(const char *const *text)
{
	errno = 0;
	long number = strtol(*text, nullptr, 10);
	return errno ? -1 : number;
}

APART long throws(long i)
{
	if (i % 2 == word)
		throw std::out_of_range("odd");
	return i;
}

APART long catches(long i)
{
	try {
		return throws(i);
	} catch (const std::exception &error) {
		return error.what()[0];
	}
}

APART void task(size_t i)
{
	{
		rekindle::no_yield region;
		started++;
	}
	const char *text = i % 2 ? "99999999999999999999" : "7";
	locks_in_loop(i);
	takes_several();
	uses_wrapper();
	spins();
	results[i] = takes_lock() + sorts(long(i)) + reads_errno(&text) + catches(long(i));
	rekindle::no_yield region;
	locked_total += word;
	overtaken += started != long(i) + 1 && i >= 4;
}

int main(int argc, char **)
{
	rekindle::for_each(8, 4, [](size_t i) { task(i); });
	if (argc > 1)
		return puts(overtaken ? "interleaved" : "in turn") < 0;
	for (long result : results)
		printf("%ld ", result);
	printf("%ld %ld %ld\n", locked_total, wrapped_total, spun_total);
}
