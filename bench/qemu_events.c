// A qemu plugin that counts what the judge otherwise asks of callgrind: taken jumps and calls,
// misses in an instruction cache, and misses in a TLB. Returns are not counted. It is for AArch64
// programs with one thread, and writes the three numbers to the file of its argument `output=`.
//
// qemu runs code in straight blocks. A block that does not start where the last one ended was
// reached by a taken branch.
#include <search.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Version 4 of qemu's plugin interface, whose header is in no package.
const int qemu_plugin_version = 4;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*callback)(unsigned, void *),
					  int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *data);
uint64_t qemu_plugin_tb_vaddr(const void *block);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
size_t qemu_plugin_insn_data(const void *insn, void *bytes, size_t size);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

struct line {
	uint64_t number;
	struct line *newer, *older; // NULL while it is not in the cache
};

// Fully associative, and the line that was used longest ago makes room.
struct cache {
	unsigned shift, room;
	struct line ring;
	void *lines;
	uint64_t misses;
};

struct block {
	uint64_t start, end;
	bool returns;
	struct line *page, *lines[]; // the lines end with NULL
};

static struct cache code = {6, 128, {0, &code.ring, &code.ring}, NULL, 0};
static struct cache pages = {12, 64, {0, &pages.ring, &pages.ring}, NULL, 0};
static const struct block *last;
static uint64_t taken;

static int compare(const void *a, const void *b)
{
	uint64_t x = ((const struct line *)a)->number, y = ((const struct line *)b)->number;
	return (x > y) - (x < y);
}

static struct line *line_at(struct cache *cache, uint64_t address)
{
	struct line *line = calloc(1, sizeof(*line));
	line->number = address >> cache->shift;
	struct line *known = *(struct line **)tsearch(line, &cache->lines, compare);
	if (known != line)
		free(line);
	return known;
}

static void drop(struct line *line)
{
	line->newer->older = line->older;
	line->older->newer = line->newer;
	line->newer = line->older = NULL;
}

static void use(struct cache *cache, struct line *line)
{
	if (cache->ring.older == line)
		return;
	cache->misses += !line->newer;
	if (line->newer)
		drop(line);
	else if (cache->room)
		cache->room--;
	else
		drop(cache->ring.newer);
	line->newer = &cache->ring;
	line->older = cache->ring.older;
	line->newer->older = line->older->newer = line;
}

static void execute(unsigned cpu, void *data)
{
	(void)cpu;
	const struct block *block = data;
	taken += last && !last->returns && last->end != block->start;
	last = block;
	use(&pages, block->page);
	for (struct line *const *line = block->lines; *line; line++)
		use(&code, *line);
}

static void translate(uint64_t id, void *translated)
{
	(void)id;
	size_t count = qemu_plugin_tb_n_insns(translated);
	uint32_t word;
	qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, count - 1), &word, sizeof(word));
	struct block *block = calloc(1, sizeof(*block) + (count + 1) * sizeof(struct line *));
	block->start = qemu_plugin_tb_vaddr(translated);
	block->end = block->start + count * sizeof(word);
	block->returns = word >> 16 == 0xd65f;
	block->page = line_at(&pages, block->start);
	struct line **next = block->lines;
	for (uint64_t n = block->start >> code.shift; n << code.shift < block->end; n++)
		*next++ = line_at(&code, n << code.shift);
	qemu_plugin_register_vcpu_tb_exec_cb(translated, execute, 0, block);
}

static void finish(uint64_t id, void *output)
{
	(void)id;
	fprintf(output, "%lu %lu %lu\n", taken, code.misses, pages.misses);
	fclose(output);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	(void)info;
	const char *key = "output=";
	if (argc != 1 || strncmp(argv[0], key, strlen(key)) != 0)
		return 1;
	FILE *output = fopen(argv[0] + strlen(key), "w");
	if (!output)
		return 1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	qemu_plugin_register_atexit_cb(id, finish, output);
	return 0;
}
