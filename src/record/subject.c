// From the tally to a profile: that of one module, or the raw one of all. Readers add up repeated
// records, so a checkpoint appends only what is new, and is written afresh when it has grown too
// long.
#include "formats/fdata.h"
#include "model/place.h"
#include "record/addresses.h"
#include "record/choice.h"
#include "record/record.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	CHECKPOINT_GROWTH = 8 // times its size when written whole
};

static uint32_t choose_module(const struct rk_tally *tally, const struct rk_subject *subject)
{
	if (subject->is_fixed)
		return subject->module;
	return subject->wanted ? rk_choose_named(tally, subject->wanted, subject->module)
			       : rk_choose_busiest(tally);
}

static struct rk_error *explain_absence(const struct rk_recording *r,
					const struct rk_subject *subject)
{
	if (!r->tally.plain && !r->processes)
		return rk_error_new("no process loaded the library that takes bursts, which needs "
				    "glibc 2.35 or later and /proc; use --mode samples");
	if (!r->tally.samples)
		return rk_error_new(
			"no sample was taken in %.2f s; give the program more work, or "
			"raise --frequency%s",
			r->seconds,
			r->tally.plain || r->is_traced
				? ""
				: ". Keep a server in the foreground. If it "
				  "starts a static program, give that as --module; if it clears "
				  "the environment, use --mode samples");
	const struct rk_module *busiest = NULL;
	rk_each (module, &r->tally.modules)
		if (!busiest || module->samples > busiest->samples)
			busiest = module;
	return rk_error_new("no sample fell in %s, and most fell in %s; --module PATH picks the "
			    "file to profile",
			    subject->wanted ? subject->wanted : "a program or library",
			    busiest && busiest->samples ? busiest->path : "code that has no file");
}

void rk_subject_close(struct rk_subject *subject)
{
	if (subject->binary)
		rk_binary_close(subject->binary);
	free(subject->binary);
	subject->binary = NULL;
}

// A deployment may rename another build over the file, which stays open. But writing over the file,
// as `cp` does, changes what we have mapped.
static bool is_intact(struct rk_module *module, const struct rk_binary *binary)
{
	struct stat status;
	return rk_module_hold(module) && fstat(module->file, &status) == 0 &&
	       (!binary || (size_t)status.st_size == binary->elf.input.bytes.len);
}

struct rk_error *rk_subject_open_file(struct rk_pool *pool, const struct rk_record_options *options,
				      const struct rk_module *module, enum rk_detail detail,
				      struct rk_binary *out)
{
	const char *source = rk_module_source(&rk_pool_caller(pool)->arena, module);
	struct rk_debug_search search = options->debug;
	struct rk_error *err =
		rk_binary_open_from(pool, module->path, source, detail, &search, out);
	if (!err || !options->binary || search.file)
		return err;
	// The unstripped build does as a debug file.
	rk_binary_close(out);
	search.file = options->binary;
	struct rk_error *again =
		rk_binary_open_from(pool, module->path, source, detail, &search, out);
	bool has_failed = again;
	rk_error_free(has_failed ? again : err);
	return has_failed ? err : NULL;
}

static struct rk_error *read_module(struct rk_recording *r, struct rk_subject *subject)
{
	struct rk_module *module = &r->tally.modules.data[subject->module - 1];
	if (!is_intact(module, subject->binary))
		return rk_error_new("%s is gone or holds another build now, so its samples have no "
				    "symbols",
				    module->path);
	if (subject->binary)
		return NULL;
	subject->binary =
		rk_must(aligned_alloc(_Alignof(struct rk_binary), sizeof(struct rk_binary)));
	struct rk_error *err =
		rk_subject_open_file(r->pool, &r->options, module, RK_AS_DEPLOYED, subject->binary);
	if (err)
		rk_subject_close(subject);
	module->was_read |= !err;
	return err;
}

// A module that turns out to be unreadable may lose the choice to another.
static struct rk_error *open_module(struct rk_recording *r, struct rk_subject *subject)
{
	for (;;) {
		uint32_t number = choose_module(&r->tally, subject);
		if (!number)
			return explain_absence(r, subject);
		if (number != subject->module) {
			rk_subject_close(subject);
			subject->module = number;
			subject->whole_bytes = subject->bytes = 0;
		}
		struct rk_error *err = read_module(r, subject);
		struct rk_module *module = &r->tally.modules.data[number - 1];
		bool was_known = module->is_unreadable;
		module->is_unreadable = !module->was_read;
		if (was_known || !module->is_unreadable)
			return err;
		rk_error_free(err);
	}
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

struct rk_error *rk_subject_addresses(struct rk_arena *arena, struct rk_recording *recording,
				      struct rk_subject *subject, struct rk_records *out)
{
	if (!subject->module)
		subject->module = rk_choose_busiest(&recording->tally);
	*out = rk_tally_addresses(arena, &recording->tally, RK_ALL_COUNTS);
	return out->list.len ? NULL : explain_absence(recording, subject);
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

static struct rk_error *start_raw(const char *path, struct rk_str header, struct rk_str part)
{
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(path, &output));
	fwrite(header.data, 1, header.len, output.stream);
	fwrite(part.data, 1, part.len, output.stream);
	return rk_output_commit(&output);
}

// The file may have been taken away or replaced since, as by a collector.
static struct rk_error *extend_raw(const struct rk_subject *subject, struct rk_str header,
				   struct rk_str part)
{
	int file = open(subject->checkpoint, O_WRONLY | O_CLOEXEC);
	bool written = file >= 0 && lseek(file, 0, SEEK_END) == subject->bytes &&
		       write(file, part.data, part.len) == (ssize_t)part.len &&
		       pwrite(file, header.data, header.len, 0) == (ssize_t)header.len;
	if (file >= 0)
		close(file);
	return written ? NULL : rk_error_new("cannot extend %s", subject->checkpoint);
}

static struct rk_error *save_raw(const struct rk_recording *r, struct rk_subject *subject)
{
	RK_SCRATCH scratch = {0};
	long whole_bytes = subject->whole_bytes;
	bool whole = subject->bytes >= CHECKPOINT_GROWTH * whole_bytes;
	struct rk_records records =
		rk_tally_addresses(&scratch, &r->tally, whole ? RK_ALL_COUNTS : RK_UNSAVED_COUNTS);
	if (!records.list.len && (whole || !records.runs.len))
		return NULL;
	subject->whole_bytes = 0; // so after a failure the next is whole
	if (whole)
		subject->extent = (struct rk_raw_extent){0};
	struct rk_str part;
	RK_TRY(rk_raw_part(&scratch, &records, &subject->extent, &part));
	struct rk_str header = rk_raw_header(&scratch, &subject->extent);
	RK_TRY(whole ? start_raw(subject->checkpoint, header, part)
		     : extend_raw(subject, header, part));
	subject->bytes = (long)(header.len + subject->extent.bytes);
	subject->whole_bytes = whole ? subject->bytes : whole_bytes;
	return NULL;
}

// A failure that lasts is reported when the profile itself is written.
void rk_subjects_save(struct rk_recording *recording)
{
	for (uint32_t i = 0; i < recording->options.num_subjects; i++) {
		struct rk_subject *subject = &recording->options.subjects[i];
		if (subject->checkpoint)
			rk_error_free(subject->is_raw ? save_raw(recording, subject)
						      : save(recording, subject));
	}
	rk_tally_mark_saved(&recording->tally);
}
