// Failures are returned: NULL is success. Each layer adds what only it knows, and `cli` prints it.
#pragma once

#include "base/base.h"

struct rk_error {
	char *message;
	bool is_usage; // the command line is at fault, and not a file
};

#define RK_CHECKED __attribute__((warn_unused_result))

__attribute__((returns_nonnull)) RK_PRINTF(1) struct rk_error *rk_error_new(const char *format,
									    ...);
// For flags that are missing, or that do not go with the input.
__attribute__((returns_nonnull)) RK_PRINTF(1) struct rk_error *rk_error_usage(const char *format,
									      ...);
// The message, then ": " and the text of errno.
__attribute__((returns_nonnull)) RK_PRINTF(1) struct rk_error *rk_error_errno(const char *format,
									      ...);
// Puts the message and ": " before that of `cause`. Success stays success.
RK_PRINTF(2) struct rk_error *rk_error_wrap(struct rk_error *cause, const char *format, ...);
void rk_error_free(struct rk_error *error);
// Of the results of a parallel loop, returns the first failure and frees the others.
struct rk_error *rk_error_first(struct rk_error **errors, size_t count);

// Returns from the calling function if `call` fails.
#define RK_TRY(call) \
	do { \
		struct rk_error *rk_failure_ = (call); \
		if (rk_failure_) \
			return rk_failure_; \
	} while (0)
