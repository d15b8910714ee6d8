#include "tune/train.h"

#include "arch/processor.h"
#include "base/file.h"
#include "base/pool.h"
#include "tune/search.h"

#include <inttypes.h>
#include <sys/stat.h>

struct session {
	const struct rk_training *training;
	struct rk_database *db;
	struct rk_search *search;
	const struct rk_template *template; // in training
	double deadline;
	bool started;
};

static const char *fingerprint(struct rk_arena *arena, const rk_segments *sorted)
{
	uint64_t hash = 0;
	rk_each (segment, sorted) {
		hash = rk_mix(rk_mix(hash, rk_str_hash(rk_str(segment->shape))), segment->traits);
		for (uint32_t i = 0; i < segment->num_weights; i++)
			hash = rk_mix(hash, segment->weights[i]);
	}
	return rk_format(arena, "%016" PRIx64, hash);
}

static bool is_same_training(const struct rk_database *a, const struct rk_database *b)
{
	return a->compiler.family == b->compiler.family &&
	       strcmp(a->compiler.version, b->compiler.version) == 0 &&
	       strcmp(a->processor, b->processor) == 0 && strcmp(a->flags, b->flags) == 0 &&
	       strcmp(a->samples, b->samples) == 0 &&
	       memcmp(&a->costs, &b->costs, sizeof(a->costs)) == 0;
}

static struct rk_error *resume(struct rk_arena *arena, const char *path,
			       const rk_segment_pool *pool, struct rk_database *db)
{
	struct stat info;
	if (stat(path, &info) != 0 || (S_ISREG(info.st_mode) && !info.st_size))
		return NULL;
	if (!S_ISREG(info.st_mode))
		return rk_error_new("%s must be a regular file, since it is saved many times",
				    path);
	struct rk_database old;
	RK_TRY(rk_error_wrap(rk_database_read(arena, path, &old), "will not overwrite"));
	bool same = is_same_training(&old, db) && old.templates.len <= pool->len;
	for (uint32_t i = 0; same && i < old.templates.len; i++)
		same = strcmp(old.templates.data[i].shape, pool->data[i].members->shape) == 0 &&
		       old.templates.data[i].traits == pool->data[i].members->traits;
	if (!same)
		return rk_error_new("%s was trained on other samples, or with another compiler, "
				    "processor or cost table; remove it to start again",
				    path);
	db->templates = old.templates;
	db->lessons = old.lessons;
	return NULL;
}

// Every run makes at least one trial, so that any budget gets there in the end.
static struct rk_error *try_options(void *context, struct rk_trial *trial, bool *stop)
{
	struct session *session = context;
	if ((*stop = session->started && rk_clock() >= session->deadline))
		return NULL;
	session->started = true;
	RK_TRY(rk_database_write(session->db, session->training->path));
	const struct rk_template *template = session->template;
	struct rk_proxy proxy = {template->shape, template->traits, trial->weights,
				 &session->db->costs};
	return rk_error_wrap(rk_search_options(session->search, &proxy, trial->speedup),
			     "timing a proxy of %s", template->shape);
}

static struct rk_error *describe(struct rk_arena *arena, const struct rk_training *training,
				 struct rk_database *db, struct rk_search *search)
{
	RK_TRY(rk_toolchain_identify(arena, training->program, NULL, &db->compiler));
	// Proxies are built in another folder.
	search->program =
		strchr(training->program, '/') && *training->program != '/'
			? rk_path_join(arena, rk_path_real(arena, NULL, "."), training->program)
			: training->program;
	search->family = db->compiler.family;
	db->processor = rk_processor_name(arena);
	db->costs = training->costs;
	db->flags = "-O3";
	rk_push(arena, &search->flags, db->flags);
	rk_each (flag, &training->target_flags) {
		rk_push(arena, &search->flags, *flag);
		db->flags = rk_format(arena, "%s %s", db->flags, *flag);
	}
	return NULL;
}

struct rk_error *rk_train(struct rk_arena *arena, const struct rk_training *training,
			  const rk_segments *samples, struct rk_trained *out)
{
	rk_segments segments = {0};
	rk_each (sample, samples)
		if (sample->num_weights <= RK_MAX_TRAINED_SLOTS &&
		    sample->total <= RK_MAX_TRAINED_WEIGHT)
			rk_push(arena, &segments, *sample);
	if (!segments.len)
		return rk_error_new("the sources hold no loop to train on");
	rk_segment_pool pool = rk_pool_segments(arena, &segments);
	*out = (struct rk_trained){.segments = segments.len, .templates = pool.len};
	struct rk_database *db = &out->db;
	RK_CLEANUP(rk_search_close) struct rk_search search = {0};
	RK_TRY(describe(arena, training, db, &search));
	db->samples = fingerprint(arena, &segments);
	RK_TRY(resume(arena, training->path, &pool, db));

	struct session session = {training, db, &search, .deadline = rk_clock() + training->budget};
	for (uint32_t i = 0; i < pool.len; i++) {
		const struct rk_similar_loops *loops = &pool.data[i];
		if (i == db->templates.len)
			rk_push(arena, &db->templates,
				(struct rk_template){loops->members->shape, loops->members->traits,
						     .members = loops->count});
		struct rk_template *template = &db->templates.data[i];
		if (template->ranges.len) {
			out->resumed++;
		} else {
			session.template = template;
			RK_TRY(rk_cluster(arena, loops, rk_option_sets[search.family], try_options,
					  &session, template));
			if (!template->ranges.len)
				break;
			training->progress(template, i + 1, pool.len);
		}
		out->finished++;
		out->covered += loops->count;
	}
	return rk_database_write(db, training->path);
}
