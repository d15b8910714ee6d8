#include "ops/increments.h"

#include "carry/counters/increments.h"
#include "formats/gcc/names.h"
#include "formats/profdata.h"
#include "formats/table.h"
#include "ops/counters.h"

struct rk_error *rk_increments_open(const struct rk_binary *binary,
				    const struct rk_file_format *format,
				    struct rk_counter_tables *out)
{
	uint64_t llvm_version;
	RK_TRY(rk_counter_tables_read(&rk_pool_caller(binary->pool)->arena, binary, out,
				      &llvm_version));
	RK_TRY(rk_error_wrap(rk_profdata_flags(llvm_version, &out->profile.flags), "%s",
			     binary->elf.path));
	const struct rk_file_format *own = rk_format_of_counters(&out->profile);
	if (own == format)
		return NULL;
	return rk_error_usage("%s was built with %s; give --format %s", binary->elf.path,
			      rk_counting_name(out->profile.compiler, out->profile.flags),
			      own->name);
}

struct rk_error *rk_increments_count(const struct rk_build *new, struct rk_counter_tables *tables,
				     struct rk_carry *carry)
{
	struct rk_pool *pool = carry->new->pool;
	struct rk_notes notes;
	RK_TRY(rk_build_load_notes(pool, new, &tables->profile, &notes));
	if (notes.compiler == RK_COMPILER_GCC)
		rk_gcda_adopt(&notes, &tables->profile);
	struct rk_counter_profile *counters =
		rk_arena_new(&rk_pool_caller(pool)->arena, struct rk_counter_profile);
	carry->flow.counters = counters;
	RK_TRY(rk_count_increments(carry, tables, &notes, new->min_fit_percent, counters));
	rk_gcda_add_other_keys(&rk_pool_caller(pool)->arena, &notes, counters);
	return NULL;
}
