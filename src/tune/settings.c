#include "tune/settings.h"

#include "source/text.h"
#include "tune/stand_in.h"

#include <ctype.h>

struct settings {
	struct rk_arena *arena;
	struct rk_strings system_files;
	struct rk_strings declared; // the words of the declarations that have an optimize attribute
	bool on_all;		    // a pragma gives options to every function
	bool loosens_floats;
	// Where the scan is.
	bool in_system, has_attribute, in_options;
	RK_VEC(struct rk_str) words; // of the declaration so far
};

static bool names_loose_floats(struct rk_str options)
{
	return rk_str_holds_any(options, (const char *[]){"fma", "arch=", "avx512", "avx10", "387",
							  "fast", "math", "contract", NULL});
}

// A marker is `# 1 "name" 1 3`, where 1 enters a file and 3 says that it is the system's. The 3
// also comes with the text of a system's macro, under the name of the file that uses it.
static void read_directive(struct settings *s, struct rk_str line)
{
	const char *open = memchr(line.data, '"', line.len),
		   *close = memrchr(line.data, '"', line.len);
	if (rk_str_starts(line, "#pragma GCC optimize") ||
	    rk_str_starts(line, "#pragma GCC target")) {
		s->on_all |= !s->in_system && rk_str_starts(line, "#pragma GCC optimize");
		s->loosens_floats |= !s->in_system && names_loose_floats(line);
	} else if (rk_str_starts(line, "# ") && open) {
		struct rk_str name = {open, (size_t)(close - open)};
		if (rk_str_starts(rk_str_skip(line, (size_t)(close - line.data)), "\" 1 3"))
			rk_strings_add(s->arena, &s->system_files, name);
		s->in_system = rk_strings_find(&s->system_files, name) != RK_NONE;
	}
}

static void read_token(struct settings *s, struct rk_str token)
{
	if (*token.data == '"' && s->in_options) {
		s->loosens_floats |= names_loose_floats(token);
		s->has_attribute |= rk_str_among(*rk_last(&s->words), "optimize __optimize__");
	} else if (isdigit((unsigned char)*token.data) && s->in_options) {
		s->has_attribute = true;
	} else if (strchr(";{}", *token.data)) {
		for (uint32_t i = 0; s->has_attribute && i < s->words.len; i++)
			rk_strings_add(s->arena, &s->declared, s->words.data[i]);
		s->words.len = 0;
		s->has_attribute = s->in_options = false;
	} else if (isalpha((unsigned char)*token.data) || *token.data == '_') {
		rk_push(s->arena, &s->words, token);
		s->in_options = rk_str_among(token, "optimize __optimize__ target __target__ "
						    "target_clones __target_clones__");
	} else if (!strchr("(, \t", *token.data)) {
		s->in_options = false;
	}
}

static void read_text(struct settings *s, struct rk_str text)
{
	for (struct rk_str line; rk_str_next_line(&text, &line);) {
		if (rk_str_starts(line, "#")) {
			read_directive(s, line);
			continue;
		}
		for (size_t length; !s->in_system && line.len; line = rk_str_skip(line, length)) {
			length = RK_MAX(rk_text_token_length(line), 1);
			read_token(s, rk_str_head(line, length));
		}
	}
}

// A file that cannot be preprocessed has none; compiling it will say why.
static struct rk_error *read_compile(struct settings *s, const char *folder,
				     const struct rk_compile *compile)
{
	// An optimize attribute would bring back the calls of memset that these keep out.
	rk_each (word, &compile->argv)
		s->on_all |=
			rk_str_among(rk_str(*word), "-ffreestanding -fno-builtin* -fno-hosted");
	struct rk_process_result result;
	RK_TRY(rk_try_compile(s->arena, folder, compile, NULL, "-E -w", &result));
	struct rk_str text = rk_str("");
	if (!result.status)
		RK_TRY(rk_file_load(s->arena, rk_path_join(s->arena, folder, RK_TRIAL_OUTPUT),
				    &text));
	read_text(s, text);
	return NULL;
}

struct job {
	rk_loop_files *files;
	enum rk_family family;
	bool *wanted, *found;	  // [file]
	struct rk_error **errors; // [file]
};

static bool is_declared_with_options(const struct settings *s, const char *name)
{
	name += *name == '~';
	size_t length = rk_text_token_length(rk_str(name));
	return rk_strings_find(&s->declared, (struct rk_str){name, length}) != RK_NONE;
}

static struct rk_error *read_file(struct rk_loop_file *file, enum rk_family family, bool *found)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	struct settings s = {.arena = &scratch};
	if (!file->includers.len)
		RK_TRY(read_compile(&s, folder.path, file->compile));
	rk_each (includer, &file->includers)
		RK_TRY(read_compile(&s, folder.path, *includer));
	*found = file->loosens_floats = s.loosens_floats;
	rk_each (function, &file->functions)
		if (family == RK_GCC &&
		    (s.on_all || is_declared_with_options(&s, function->name))) {
			function->has_place = function->takes_attribute = false;
			*found = true;
		}
	return NULL;
}

static void read_item(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct job *job = context;
	if (job->wanted[item])
		job->errors[item] =
			read_file(&job->files->data[item], job->family, &job->found[item]);
}

static bool could_clash(const struct rk_choice *choice)
{
	return choice->verdict == RK_CHOSEN &&
	       (choice->set->attribute ||
		choice->segment.traits & (RK_TRAIT_FLOATING | RK_TRAIT_CALLS));
}

struct rk_error *rk_settings_find(struct rk_pool *pool, rk_loop_files *files,
				  const rk_choices *choices, enum rk_family family, bool *again)
{
	RK_SCRATCH scratch = {0};
	struct job job = {files, family, rk_arena_array(&scratch, bool, files->len),
			  rk_arena_array(&scratch, bool, files->len),
			  rk_arena_array(&scratch, struct rk_error *, files->len)};
	rk_each (choice, choices)
		job.wanted[choice->file - files->data] |=
			could_clash(choice) || choice->heat >= RK_HOT_PERCENT;
	for (uint32_t i = 0; i < files->len; i++) {
		rk_each (function, &files->data[i].functions)
			job.wanted[i] |= function->usage.percent >= RK_HOT_PERCENT;
		job.wanted[i] &=
			family == RK_GCC || rk_compile_fuses_late(files->data[i].compile, family);
	}
	rk_pool_run(pool, "preprocessing", files->len, read_item, &job);
	*again = false;
	for (uint32_t i = 0; i < files->len; i++)
		*again |= job.found[i];
	return rk_error_first(job.errors, files->len);
}
