// Lookups in libstdc++'s std::map, which was not written with coroutines in mind. It has no twin:
// interleaving it by hand would mean rewriting the container.
#include "example.h"

#include <map>

int main(int argc, char **argv)
{
	options options = read_options(argc, argv);
	const size_t count = options.bytes / 64; // what malloc takes for a node
	std::map<uint64_t, uint64_t> map;
	for (size_t i = 0; i < count; i++)
		map.emplace_hint(map.end(), 2 * i, scramble(i));
	const uint64_t *keys = draw(options.lookups, 2 * count);
	uint64_t *values = make_results(options.lookups);

	double start = cpu_ns();
	rekindle::for_each(options.lookups, WIDTH, [&](size_t i) {
		auto found = map.find(keys[i]);
		values[i] = found == map.end() ? 0 : found->second;
	});
	report(values, options.lookups, start);
	exit(0); // freeing the nodes would take longer than the lookups
}
