// Files pair by name and as many parent folders as it takes to tell namesakes apart; then namesakes
// by the similarity of their whole paths; then the same without the extension, as when .c becomes
// .cc. A file that was renamed outright is found later, by its lines.
#include "match/files.h"

#include "base/file.h"
#include "base/tuned.h"
#include "match/pairs.h"

struct side {
	const struct rk_source_file *files;
	uint32_t count;
	uint32_t *partner;
	uint64_t *keys;
};

static struct rk_str tail_of(const char *path, unsigned folders, bool with_extension)
{
	const char *start = rk_path_base(path), *dot = strrchr(start, '.');
	for (; folders && start > path; folders--)
		for (start--; start > path && start[-1] != '/';)
			start--;
	return (struct rk_str){start,
			       dot && !with_extension ? (size_t)(dot - start) : strlen(start)};
}

// A header does not turn into a source file, nor the other way round.
static bool is_header(const char *path)
{
	const char *dot = strrchr(rk_path_base(path), '.');
	return !dot || dot[1] == 'h';
}

static void set_keys(struct side *side, unsigned folders, bool with_extension)
{
	for (uint32_t i = 0; i < side->count; i++) {
		const char *path = side->files[i].path;
		side->keys[i] =
			side->partner[i] == RK_NONE
				? rk_mix(rk_str_hash(tail_of(path, folders, with_extension)),
					 is_header(path))
				: 0;
	}
}

static void pair_unique(struct side *old, struct side *new)
{
	RK_SCRATCH scratch = {0};
	rk_keys pairs = rk_pair_equal(&scratch, old->keys, old->count, new->keys, new->count,
				      RK_TIES_UNPAIRED);
	rk_each (pair, &pairs) {
		old->partner[rk_high(*pair)] = rk_low(*pair);
		new->partner[rk_low(*pair)] = rk_high(*pair);
	}
}

static void pair_namesakes(struct side *old, struct side *new, enum rk_metric metric)
{
	RK_SCRATCH scratch = {0};
	rk_keys by_name = {0};
	for (uint32_t j = 0; j < new->count; j++)
		if (new->partner[j] == RK_NONE)
			rk_push(&scratch, &by_name, rk_pair((uint32_t)new->keys[j], j));
	rk_keys_sort(by_name.data, by_name.len);
	rk_offers offers = {0};
	for (uint32_t i = 0; i < old->count; i++) {
		uint32_t first = rk_keys_lower_bound(by_name.data, by_name.len,
						     rk_pair((uint32_t)old->keys[i], 0));
		for (uint32_t k = first; old->partner[i] == RK_NONE &&
					 k < RK_MIN(by_name.len, first + MAX_FILE_NAMESAKES);
		     k++) {
			uint32_t j = rk_low(by_name.data[k]);
			if (new->keys[j] != old->keys[i])
				break;
			double similarity = rk_similarity(metric, rk_str(old->files[i].path),
							  rk_str(new->files[j].path));
			// Paths that differ by very little count as equally near.
			double distance = (uint32_t)((1 - similarity) * UINT16_MAX);
			rk_push(&scratch, &offers, (struct rk_offer){i, j, -distance});
		}
	}
	rk_offers_settle(&offers);
	rk_each (offer, &offers) {
		old->partner[offer->old] = offer->new;
		new->partner[offer->new] = offer->old;
	}
}

uint32_t *rk_match_files(struct rk_arena *arena, enum rk_metric metric,
			 const struct rk_source_file *old_files, uint32_t num_old,
			 const struct rk_source_file *new_files, uint32_t num_new)
{
	RK_SCRATCH scratch = {0};
	struct side old = {old_files, num_old, rk_arena_ids(arena, num_old),
			   rk_arena_array(&scratch, uint64_t, num_old)};
	struct side new = {new_files, num_new, rk_arena_ids(&scratch, num_new),
			   rk_arena_array(&scratch, uint64_t, num_new)};
	for (int with_extension = 1; with_extension >= 0; with_extension--) {
		for (unsigned folders = MAX_FOLDERS + 1; folders--;) {
			set_keys(&old, folders, with_extension);
			set_keys(&new, folders, with_extension);
			pair_unique(&old, &new);
		}
		pair_namesakes(&old, &new, metric);
	}
	return old.partner;
}
