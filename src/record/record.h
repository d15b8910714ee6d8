// Records a program: takes its samples as they come, and keeps a profile on disk while it runs.
#pragma once

#include "binary/binary.h"
#include "formats/raw.h"
#include "record/sampler.h"
#include "record/target.h"
#include "record/tracer.h"

// One profile to be made.
struct rk_subject {
	const char *wanted;	// the file whose code it covers; NULL for the one that did the work
	const char *checkpoint; // where its counts are kept during the run, or NULL
	bool is_raw;		// they are those of every module, by address, and not fdata
	bool is_fixed;		// `module` is given, and not chosen
	// The rest is the recording's.
	uint32_t module;
	struct rk_binary *binary;    // NULL until the module has been read
	long whole_bytes, bytes;     // of the checkpoint: when last written whole, and now
	struct rk_raw_extent extent; // of a raw one
};

struct rk_record_options {
	const char *const *argv; // ends in NULL; NULL to join `pid`
	pid_t pid;
	bool plain;	    // samples in place of bursts
	uint32_t frequency; // 0 for the usual one of the mode
	uint32_t burst;
	double duration; // seconds; 0 for as long as it runs
	struct rk_debug_search debug;
	const char *binary; // which may be the subject's file as it was before stripping; or NULL
	struct rk_subject *subjects;
	uint32_t num_subjects;
};

struct rk_recording {
	struct rk_pool *pool;
	struct rk_record_options options;
	struct rk_tally tally;
	struct rk_record_target target;
	struct rk_bursts bursts;
	struct rk_tracer tracer;
	struct rk_sampler sampler;
	bool is_traced; // bursts come from the tracer, and not from the library
	double seconds;
	bool was_outlived; // by processes that the command started
	uint32_t processes, slow_threads, failed_threads, cramped_threads, confined,
		untraced;    // see channel.h
	double stop_seconds; // within which the tracer let go of 99 threads in 100
};

// Gives the file that the subject is sure to be of, with no path if only the run can tell. Fails if
// that file is out of reach. Close `out` after a failure too.
RK_CHECKED struct rk_error *rk_record_foresee(struct rk_pool *pool,
					      const struct rk_record_options *options,
					      const struct rk_subject *subject,
					      struct rk_module *out);
// Whether the samples are sure to miss much of the command's CPU time.
bool rk_recording_has_gaps(const struct rk_recording *recording);
// Returns when the program ends or the duration is over. Close the recording after a failure too.
RK_CHECKED struct rk_error *rk_record(struct rk_pool *pool, const struct rk_record_options *options,
				      struct rk_recording *out);
// Waits for a program that we started. Its status stays in the target.
void rk_recording_close(struct rk_recording *recording);

// subject.c. Gives all of the subject's counts by symbol. Those of a binary that BOLT wrote are in
// terms of BOLT's input, and RK_AT_BLOCKS.
RK_CHECKED struct rk_error *rk_subject_records(struct rk_arena *arena,
					       struct rk_recording *recording,
					       struct rk_subject *subject, struct rk_records *out);
// Opens the file of a module that is held. Close `out` after a failure too.
RK_CHECKED struct rk_error *rk_subject_open_file(struct rk_pool *pool,
						 const struct rk_record_options *options,
						 const struct rk_module *module,
						 enum rk_detail detail, struct rk_binary *out);
// Gives the counts of every module by address, and the subject the module that did the work.
RK_CHECKED struct rk_error *rk_subject_addresses(struct rk_arena *arena,
						 struct rk_recording *recording,
						 struct rk_subject *subject,
						 struct rk_records *out);
void rk_subject_close(struct rk_subject *subject);
// Brings each subject's checkpoint up to date, as far as that can be done yet.
void rk_subjects_save(struct rk_recording *recording);
