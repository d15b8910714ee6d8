#include "base/error.h"

#include "base/arena.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static struct rk_error *
make_error(const char *format, va_list args, const char *cause)
{
	struct rk_error *error = rk_must(calloc(1, sizeof(*error)));
	size_t size;
	FILE *text = rk_must(open_memstream(&error->message, &size));
	vfprintf(text, format, args);
	if (cause)
		fprintf(text, ": %s", cause);
	fclose(text);
	rk_must(error->message);
	return error;
}

struct rk_error *rk_error_new(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct rk_error *error = make_error(format, args, NULL);
	va_end(args);
	return error;
}

struct rk_error *rk_error_usage(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct rk_error *error = make_error(format, args, NULL);
	va_end(args);
	error->is_usage = true;
	return error;
}

struct rk_error *rk_error_errno(const char *format, ...)
{
	const char *cause = strerrordesc_np(errno);
	va_list args;
	va_start(args, format);
	struct rk_error *error = make_error(format, args, cause);
	va_end(args);
	return error;
}

struct rk_error *rk_error_wrap(struct rk_error *cause, const char *format, ...)
{
	if (!cause)
		return NULL;
	va_list args;
	va_start(args, format);
	struct rk_error *error = make_error(format, args, cause->message);
	va_end(args);
	error->is_usage = cause->is_usage;
	rk_error_free(cause);
	return error;
}

void rk_error_free(struct rk_error *error)
{
	if (error)
		free(error->message);
	free(error);
}

struct rk_error *rk_error_first(struct rk_error **errors, size_t count)
{
	struct rk_error *first = NULL;
	for (size_t i = 0; i < count; i++) {
		if (first)
			rk_error_free(errors[i]);
		else
			first = errors[i];
	}
	return first;
}
