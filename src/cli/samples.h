// What the commands do with compilers' profiles.
#pragma once

#include "cli/cli.h"
#include "formats/merge.h"
#include "formats/reader.h"
#include "model/lines/profile.h"

// Whether --format names one of these.
bool cli_wants_samples(const struct cli_args *args);
// Whether the path is a regular file that holds a compiler's profile.
bool cli_is_samples_file(const char *path);

// Fails, and says why, for any other kind of file.
RK_CHECKED struct rk_error *cli_parse_samples(struct rk_arena *arena,
					      const struct rk_profile_file *file,
					      struct rk_line_profile *out);
// Adds the file, which is opened unless `opened` is given, to `sum`. The first sets its format.
RK_CHECKED struct rk_error *cli_add_samples(struct rk_arena *arena, struct rk_line_profile *sum,
					    const char *path, const struct rk_profile_file *opened,
					    uint64_t weight);
// The gcc that --compiler-version names, or RK_NOT_GCC without that flag. A mistake, or a result in
// another compiler's format, ends the run with status 2.
enum rk_gcc cli_gcc(const struct cli_args *args, enum rk_lines_format result);
// For gcc, it writes what that of --compiler-version needs, or else the profile's own.
RK_CHECKED struct rk_error *cli_put_samples(const struct cli_args *args, FILE *stream,
					    const struct rk_line_profile *samples,
					    enum rk_lines_format format);
// Opens -o and writes the profile in its own format, or in the one that --format names.
RK_CHECKED struct rk_error *cli_write_samples(const struct cli_args *args,
					      const struct rk_line_profile *samples,
					      struct rk_output *out);

RK_CHECKED struct rk_error *cli_show_samples(struct cli_args *args,
					     const struct rk_profile_file *file, uint32_t most);
RK_CHECKED struct rk_error *cli_overlap_samples(struct cli_args *args,
						const struct rk_profile_file *a,
						const struct rk_profile_file *b);
RK_CHECKED struct rk_error *cli_merge_samples(struct cli_args *args, const struct rk_merge *merge);
RK_CHECKED struct rk_error *cli_convert_samples(struct cli_args *args,
						const struct rk_profile_file *file);

// samples_carry.c. `first` is the first operand, open.
RK_CHECKED struct rk_error *cli_carry_samples(struct cli_args *args,
					      const struct rk_profile_file *first);
RK_CHECKED struct rk_error *cli_check_samples(struct cli_args *args,
					      const struct rk_profile_file *first, uint32_t topn,
					      double *carried_percent, double *guessed_percent);
