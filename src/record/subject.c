// From the tally to one module's profile. Readers of fdata add up repeated records, so a checkpoint
// appends only what is new, and is written afresh when it has grown too long.
#include "profile/fdata.h"
#include "profile/place.h"
#include "record/record.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	CHECKPOINT_GROWTH = 8 // times its size when written whole
};

// The loader's name for a library is often a link to it.
static bool is_wanted(const char *path, const char *wanted)
{
	struct stat a, b;
	if (stat(wanted, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev &&
	    a.st_ino == b.st_ino)
		return true;
	size_t len = strlen(wanted);
	const char *name = rk_path_base(path);
	return strncmp(name, wanted, len) == 0 &&
	       (!name[len] || (name[len] == '.' && strstr(wanted, ".so")));
}

static uint32_t choose_module(const struct rk_tally *tally, const struct rk_subject *subject)
{
	if (!subject->wanted)
		return rk_tally_busiest(tally);
	if (subject->module)
		return subject->module;
	for (uint32_t m = 0; m < tally->modules.len; m++)
		if (is_wanted(tally->modules.data[m].path, subject->wanted))
			return m + 1;
	return 0;
}

static struct rk_error *explain_absence(const struct rk_recording *r,
					const struct rk_subject *subject)
{
	if (!r->tally.plain && !r->processes)
		return rk_error_new("no process loaded the library that takes bursts, which needs "
				    "glibc 2.35 or later and /proc; use --mode samples");
	if (!r->tally.samples)
		return rk_error_new("no sample was taken in %.2f s; give the program more work, or "
				    "raise --frequency%s",
				    r->seconds,
				    r->tally.plain ? ""
						   : ". If it starts a static program, or clears "
						     "the environment, use --mode samples");
	const struct rk_module *busiest = NULL;
	rk_each (module, &r->tally.modules)
		if (!busiest || module->samples > busiest->samples)
			busiest = module;
	return rk_error_new("no sample fell in %s, and most fell in %s; --module PATH picks the "
			    "file to profile",
			    subject->wanted ? subject->wanted : "a program's own code",
			    busiest && busiest->samples ? busiest->path : "code that has no file");
}

void rk_subject_close(struct rk_subject *subject)
{
	if (subject->binary)
		rk_binary_close(subject->binary);
	if (subject->binary && subject->file >= 0)
		close(subject->file);
	free(subject->binary);
	subject->binary = NULL;
}

// The binary stays open, so a deployment may replace its file during the run. But writing over the
// file, as `cp` does, changes what we have mapped.
static struct rk_error *open_module(struct rk_recording *r, struct rk_subject *subject)
{
	uint32_t module = choose_module(&r->tally, subject);
	if (!module)
		return explain_absence(r, subject);
	const struct rk_module *sampled = &r->tally.modules.data[module - 1];
	if (module != subject->module) {
		rk_subject_close(subject);
		*subject =
			(struct rk_subject){subject->wanted, subject->checkpoint, .module = module};
		subject->binary = rk_must(
			aligned_alloc(_Alignof(struct rk_binary), sizeof(struct rk_binary)));
		subject->file = rk_module_open(sampled);
		struct rk_error *err = rk_binary_open_with(r->pool, sampled->path, RK_AS_DEPLOYED,
							   &r->options.debug, subject->binary);
		if (err)
			subject->failure = rk_str_dup(r->tally.arena, rk_str(err->message));
		rk_error_free(err);
	}
	if (rk_module_differs(sampled, subject->file))
		return rk_error_new("%s became another build during the recording, so its samples "
				    "cannot be placed; build first, and then record",
				    sampled->path);
	return subject->failure ? rk_error_new("%s", subject->failure) : NULL;
}

static struct rk_error *take_records(struct rk_arena *arena, struct rk_recording *r,
				     struct rk_subject *subject, enum rk_portion portion,
				     struct rk_records *out)
{
	*out = rk_tally_records(arena, &r->tally, subject->module, subject->binary->elf.path,
				portion);
	if (!out->list.len)
		return explain_absence(r, subject);
	return rk_records_symbolize(arena, subject->binary, out);
}

struct rk_error *rk_subject_records(struct rk_arena *arena, struct rk_recording *recording,
				    struct rk_subject *subject, struct rk_records *out)
{
	RK_TRY(open_module(recording, subject));
	return take_records(arena, recording, subject, RK_ALL_COUNTS, out);
}

static struct rk_error *write_whole(struct rk_subject *subject, const struct rk_records *records)
{
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(subject->checkpoint, &output));
	rk_fdata_write(output.stream, records);
	long bytes = ftell(output.stream);
	RK_TRY(rk_output_commit(&output));
	subject->whole_bytes = subject->bytes = bytes;
	return NULL;
}

// In one write, so that the file ends in a whole line.
static void append(struct rk_subject *subject, const struct rk_records *records)
{
	char *text;
	size_t size;
	FILE *memory = rk_must(open_memstream(&text, &size));
	rk_fdata_write_records(memory, records);
	fclose(memory);
	FILE *file = fopen(subject->checkpoint, "r+e");
	bool written = file && setvbuf(file, NULL, _IONBF, 0) == 0 &&
		       fseek(file, 0, SEEK_END) == 0 && fwrite(text, 1, size, file) == size;
	if (file)
		fclose(file);
	free(text);
	subject->bytes += (long)size;
	if (!written)
		subject->whole_bytes = 0;
}

static struct rk_error *save(struct rk_recording *r, struct rk_subject *subject)
{
	RK_TRY(open_module(r, subject));
	RK_SCRATCH scratch = {0};
	struct rk_records records;
	bool whole = subject->bytes >= CHECKPOINT_GROWTH * subject->whole_bytes;
	RK_TRY(take_records(&scratch, r, subject, whole ? RK_ALL_COUNTS : RK_UNSAVED_COUNTS,
			    &records));
	if (whole)
		return write_whole(subject, &records);
	append(subject, &records);
	return NULL;
}

// A failure that lasts is reported when the profile itself is written.
void rk_subjects_save(struct rk_recording *recording)
{
	for (uint32_t i = 0; i < recording->options.num_subjects; i++)
		if (recording->options.subjects[i].checkpoint)
			rk_error_free(save(recording, &recording->options.subjects[i]));
	rk_tally_mark_saved(&recording->tally);
}
