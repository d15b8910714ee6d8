// Propeller's cluster file, for clang's -fbasic-block-sections=list=FILE. Each cluster of a
// function becomes a section with its blocks in that order, and the blocks in none become
// FUNCTION.cold.
//
//	v1		version 0 has no such line, and says:
//	m demo.c
//	f work alias	!work/alias M=demo.c
//	c0 1 3		!!0 1 3
//	c4		!!4
#include "formats/fields.h"
#include "formats/format.h"
#include "formats/symbol_order.h"

#include <ctype.h>

struct parser {
	struct rk_arena *arena, *scratch;
	struct rk_clusters *clusters;
	const char *module;   // for the next function
	struct rk_map listed; // the blocks of all functions so far
};

// "7", or "7.1" for its first clone.
static struct rk_error *read_block(struct rk_str word, struct rk_cluster_block *out)
{
	struct rk_str rest = word, base = rk_take_until(&rest, '.');
	uint64_t id, clone = 0;
	if (!rk_str_to_number(base, 10, &id) || id > INT32_MAX ||
	    (base.len < word.len && (!rk_str_to_number(rest, 10, &clone) || clone > INT32_MAX)))
		return rk_expected("a block ID", word);
	*out = (struct rk_cluster_block){(uint32_t)id, (uint32_t)clone, false};
	return NULL;
}

static struct rk_error *read_cluster(struct parser *p, struct rk_str rest)
{
	struct rk_clustered_function *function = rk_last(&p->clusters->functions);
	uint32_t first = function->blocks.len;
	for (struct rk_str word; (word = rk_next_field(&rest)).len;) {
		struct rk_cluster_block block = {0};
		RK_TRY(read_block(word, &block));
		block.starts_cluster = function->blocks.len == first;
		uint64_t key = rk_mix(rk_mix(0, p->clusters->functions.len),
				      rk_pair(block.id, block.clone));
		if (rk_map_get(&p->listed, key) != RK_NONE)
			return rk_error_new("block %.*s is listed twice", RK_STR_ARG(word));
		rk_map_add(p->scratch, &p->listed, key, 0);
		rk_push(p->arena, &function->blocks, block);
	}
	return function->blocks.len > first ? NULL : rk_error_new("the cluster is empty");
}

// Each word is BLOCK:COUNT, then ,SUCCESSOR:COUNT for each edge.
static struct rk_error *read_counts(struct parser *p, struct rk_str rest)
{
	for (struct rk_str word; (word = rk_next_field(&rest)).len;) {
		for (uint32_t from = RK_NONE; word.len;) {
			struct rk_str item = rk_take_until(&word, ',');
			struct rk_cluster_block block = {0};
			uint64_t count;
			RK_TRY(read_block(rk_take_until(&item, ':'), &block));
			if (!rk_str_to_number(item, 10, &count))
				return rk_error_new("expected a count for block %u", block.id);
			uint32_t to = from == RK_NONE ? RK_NONE : block.id;
			from = from == RK_NONE ? block.id : from;
			rk_push(p->arena, &rk_last(&p->clusters->functions)->counts,
				(struct rk_cluster_count){from, to, RK_MIN(count, RK_COUNT_MAX)});
		}
	}
	return NULL;
}

static struct rk_error *read_path(struct rk_str rest)
{
	struct rk_cluster_block block = {0};
	for (struct rk_str word; (word = rk_next_field(&rest)).len;)
		RK_TRY(read_block(word, &block));
	return NULL;
}

static struct rk_error *add_function(struct parser *p, rk_names names)
{
	rk_push(p->arena, &p->clusters->functions,
		(struct rk_clustered_function){.names = names, .module = p->module});
	p->module = NULL;
	return names.len ? NULL : rk_error_new("the function has no name");
}

static struct rk_error *require_function(const struct parser *p)
{
	return p->clusters->functions.len ? NULL
					  : rk_error_new("no function is named before this line");
}

static struct rk_error *read_v0_line(struct parser *p, struct rk_str line)
{
	if (line.data[0] != '!')
		return rk_error_new(
			"expected '!' or '!!'; a file of version 1 must start with 'v1'");
	if (rk_str_starts(line, "!!")) {
		RK_TRY(require_function(p));
		return read_cluster(p, rk_str_skip(line, 2));
	}
	struct rk_str rest = rk_str_skip(line, 1), aliases = rk_next_field(&rest);
	rk_skip_blanks(&rest);
	if (rest.len && (rest.len == 2 || !rk_str_starts(rest, "M=")))
		return rk_error_new("expected M=FILE after the function's name");
	p->module = rest.len ? rk_str_dup(p->arena, rk_str_skip(rest, 2)) : NULL;
	rk_names names = {0};
	while (aliases.len) {
		struct rk_str name = rk_take_until(&aliases, '/');
		if (rk_str_starts(name, "!"))
			return rk_error_new("a name starts with '!'; a cluster starts with '!!'");
		if (name.len)
			rk_push(p->arena, &names, rk_str_dup(p->arena, name));
	}
	return add_function(p, names);
}

static struct rk_error *read_v1_line(struct parser *p, struct rk_str line)
{
	char letter = line.data[0];
	struct rk_str rest = rk_str_skip(line, 1);
	if (letter == 'f' || letter == 'm') {
		rk_names names = {0};
		for (struct rk_str word; (word = rk_next_field(&rest)).len;)
			rk_push(p->arena, &names, rk_str_dup(p->arena, word));
		if (letter == 'f')
			return add_function(p, names);
		p->module = names.len == 1 ? names.data[0] : NULL;
		return p->module ? NULL : rk_error_new("expected one file name, without blanks");
	}
	if (!strchr("cpght", letter))
		return rk_error_new("expected a line that starts with m, f, c, p, g, h or t");
	RK_TRY(require_function(p));
	if (letter == 'c')
		return read_cluster(p, rest);
	struct rk_clustered_function *function = rk_last(&p->clusters->functions);
	rk_names *lines = letter == 'p' ? &function->paths : &function->notes;
	rk_push(p->arena, lines, rk_str_dup(p->arena, line));
	if (letter == 'p')
		return read_path(rest);
	return letter == 'g' ? read_counts(p, rest) : NULL;
}

static bool is_version_line(struct rk_str line, uint64_t *version)
{
	return line.data[0] == 'v' && rk_str_to_number(rk_str_skip(line, 1), 10, version);
}

// Of any version, so that the parser can name one that it does not know.
static bool detect(struct rk_str text)
{
	struct rk_str first, second = {"", 0};
	size_t number = 0;
	uint64_t version;
	if (!rk_str_next_entry(&text, &number, &first))
		return false;
	if (!rk_str_next_entry(&text, &number, &second))
		return first.data[0] == '!' || is_version_line(first, &version);
	// "v1" alone could be a symbol.
	if (is_version_line(first, &version))
		return second.data[0] == '!' || memchr(second.data, ' ', second.len);
	return first.data[0] == '!' || (rk_str_starts(first, "f ") && second.data[0] == 'c') ||
	       (rk_str_starts(first, "m ") && rk_str_starts(second, "f "));
}

static struct rk_error *read_line(struct parser *p, struct rk_str line, bool is_first)
{
	uint64_t version;
	for (size_t i = 0; i < line.len; i++)
		if (iscntrl((unsigned char)line.data[i]) && line.data[i] != '\t')
			return rk_error_new("the line holds a control character");
	if (is_first && is_version_line(line, &version)) {
		p->clusters->version = (unsigned)version;
		return version <= 1 ? NULL
				    : rk_error_new("version %.*s is not supported, only v0 and v1",
						   RK_STR_ARG(rk_str_head(line, 40)));
	}
	if (line.data[0] == '@') // clang passes over such lines
		return NULL;
	return p->clusters->version ? read_v1_line(p, line) : read_v0_line(p, line);
}

static struct rk_error *read_profile(struct rk_str text, struct rk_profile *out)
{
	RK_SCRATCH scratch = {0};
	const char *path = out->path;
	struct parser p = {
		.arena = &out->arena, .scratch = &scratch, .clusters = &out->order.clusters};
	struct rk_str line;
	for (size_t number = 0, seen = 0; rk_str_next_entry(&text, &number, &line); seen++)
		RK_TRY(rk_error_wrap(read_line(&p, line, !seen), "%s:%zu: Propeller clusters", path,
				     number));
	return p.clusters->functions.len
		       ? NULL
		       : rk_error_new("%s: the cluster file names no function", path);
}

static void write_heading(FILE *stream, unsigned version,
			  const struct rk_clustered_function *function)
{
	if (version && function->module)
		fprintf(stream, "m %s\n", function->module);
	fputs(version ? "f " : "!", stream);
	rk_each (name, &function->names)
		fprintf(stream, "%s%s",
			name == function->names.data ? ""
			: version		     ? " "
						     : "/",
			*name);
	if (!version && function->module)
		fprintf(stream, " M=%s", function->module);
	fputc('\n', stream);
}

static void write_clusters(FILE *stream, const struct rk_clusters *clusters)
{
	if (clusters->version)
		fputs("v1\n", stream);
	rk_each (function, &clusters->functions) {
		write_heading(stream, clusters->version, function);
		rk_each (path, &function->paths)
			fprintf(stream, "%s\n", *path);
		rk_each (block, &function->blocks) {
			const char *opening = clusters->version ? "c" : "!!";
			fprintf(stream, "%s%u", block->starts_cluster ? opening : " ", block->id);
			if (block->clone)
				fprintf(stream, ".%u", block->clone);
			if (block == rk_last(&function->blocks) || block[1].starts_cluster)
				fputc('\n', stream);
		}
		rk_each (note, &function->notes)
			fprintf(stream, "%s\n", *note);
	}
}

// The cold parts of functions that ran are the cold code that is likeliest to run after all.
static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	write_clusters(to->stream, &profile->order.clusters);
	if (to->symbol_order) {
		rk_symbols_write(to->symbol_order, &profile->order.symbols);
		rk_symbols_write(to->symbol_order, &profile->order.cold_symbols);
	}
	return NULL;
}

const struct rk_file_format rk_propeller_clusters = {
	"propeller",
	"a Propeller cluster file",
	"for clang -fbasic-block-sections=list=, with --symbol-order",
	RK_MODEL_BLOCK_ORDER,
	.detect = detect,
	.read = read_profile,
	.write = write_profile};
