#include "tune/units.h"

#include "arch/processor.h"
#include "base/file.h"
#include "tune/costs.h"

#include <sys/stat.h>

static struct rk_error *add_folder(struct rk_arena *arena, const char *path, const char *compiler,
				   const rk_argv *flags, rk_compiles *out)
{
	rk_argv names = {0};
	RK_TRY(rk_folder_list(arena, path, &names));
	rk_each (name, &names) {
		const char *inner = rk_format(arena, "%s/%s", path, *name);
		struct stat info;
		if (**name != '.' && lstat(inner, &info) == 0 &&
		    (S_ISDIR(info.st_mode) || (S_ISREG(info.st_mode) && rk_is_source_name(inner))))
			RK_TRY(rk_compiles_add(arena, inner, compiler, flags, out));
	}
	return NULL;
}

struct rk_error *rk_compiles_add(struct rk_arena *arena, const char *path, const char *compiler,
				 const rk_argv *flags, rk_compiles *out)
{
	if (rk_is_directory(path))
		return add_folder(arena, path, compiler, flags, out);
	if (!rk_is_file(path))
		return rk_error_new("there is no file %s", path);
	if (!rk_is_source_name(path))
		return rk_error_new("%s is not named as a C or C++ source file", path);
	struct rk_compile compile = {rk_path_real(arena, NULL, "."),
				     .path = rk_path_real(arena, NULL, path)};
	rk_each (earlier, out)
		if (strcmp(earlier->path, compile.path) == 0)
			return NULL;
	rk_push(arena, &compile.argv, compiler);
	rk_push(arena, &compile.argv, "-O3");
	rk_each (flag, flags)
		rk_push(arena, &compile.argv, *flag);
	rk_push(arena, &compile.argv, "-c");
	compile.source = compile.argv.len;
	rk_push(arena, &compile.argv, *path == '-' ? compile.path : path);
	rk_push(arena, out, compile);
	return NULL;
}

rk_argv rk_compile_parse_flags(struct rk_arena *arena, const struct rk_compile *compile)
{
	rk_argv flags = {0};
	if (strstr(rk_path_base(compile->argv.data[0]), "++"))
		rk_push(arena, &flags, "-xc++");
	for (uint32_t i = 1; i < compile->argv.len; i++) {
		const char *word = compile->argv.data[i];
		const char *value = rk_flag_takes_value(word) && ++i < compile->argv.len
					    ? compile->argv.data[i]
					    : NULL;
		struct rk_str flag = rk_str(word);
		const char *takes_path =
			rk_words_find(flag, RK_WORDS(RK_PATH_FLAGS), rk_str_starts);
		if (takes_path) {
			value = value ? value
				      : word + strlen(takes_path) +
						(word[strlen(takes_path)] == '=');
			rk_push(arena, &flags, takes_path);
			rk_push(arena, &flags, rk_path_join(arena, compile->directory, value));
		} else if (value && rk_str_among(flag, "-include -imacros")) {
			const char *path = rk_path_join(arena, compile->directory, value);
			rk_push(arena, &flags, word);
			rk_push(arena, &flags, rk_is_file(path) ? path : value);
		} else if (rk_flag_selects_target(flag) ||
			   rk_str_among(flag, "-D* -U* -x* -std=* -stdlib=* -O* -nostdinc*") ||
			   rk_str_among(flag, "-ansi -pthread -m32 -ffreestanding -fms-extensions "
					      "-fno-exceptions -fno-rtti -funsigned-char")) {
			rk_push(arena, &flags, rk_format(arena, "%s%s", word, value ? value : ""));
		}
	}
	return flags;
}

// gcc fuses late, so what it fuses depends on the loop's form. By default clang fuses as it parses.
bool rk_compile_fuses_late(const struct rk_compile *compile, enum rk_family family)
{
	bool late = family == RK_GCC;
	rk_each (word, &compile->argv)
		if (rk_str_starts(rk_str(*word), "-ffp-contract="))
			late = rk_str_starts(rk_str(*word), "-ffp-contract=fast");
	return late;
}

bool rk_compile_loosens_floats(const struct rk_compile *compile, enum rk_family family)
{
	bool can_fuse = false;
	rk_each (word, &compile->argv) {
		struct rk_str flag = rk_str(*word);
		if (rk_flag_widens_floats(flag) ||
		    rk_str_among(flag, "-Ofast -ffast-math -funsafe-math-optimizations "
				       "-fassociative-math -freciprocal-math -ffinite-math-only "
				       "-fno-signed-zeros -ffp-model=fast"))
			return true;
		can_fuse |= rk_flag_may_fuse(flag);
	}
	return can_fuse && rk_compile_fuses_late(compile, family);
}
