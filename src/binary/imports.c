#include "binary/imports.h"

#include <fnmatch.h>
#include <stdio.h>

enum {
	STREAM = RK_KEEPS_STATE | RK_SETS_ERRNO,
	LONGEST_NAME = 256,
};

// The names are patterns, as in the shell.
static const struct {
	const char *names;
	struct rk_import import;
} known[] = {
	{"abs labs llabs tolower toupper isalnum isalpha isdigit islower isupper isspace ispunct "
	 "isprint isxdigit htonl htons ntohl ntohs __popcount?i2 __*divti3 __*modti3 __mul?c3 "
	 "__div?c3 __float*ti?f __fix*fti pthread_self rk_co_primaries_left rk_co_yield "
	 "rk_co_no_yield_end __stack_chk_fail",
	 {"", '-', 0}},
	{"@(sqrt|cbrt|exp|exp2|expm1|log|log2|log10|log1p|pow|sin|cos|tan|asin|acos|atan|atan2|"
	 "sinh|cosh|tanh|erf|erfc|hypot|fmod|floor|ceil|trunc|round|lround|llround|rint|lrint|"
	 "llrint|"
	 "nearbyint|fabs|fmin|fmax|fma|ldexp)?(f|l)",
	 {"", '-', RK_SETS_ERRNO}},
	{"__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc", {"", 'p', 0}},
	{"__errno_location", {"", 'e', 0}},
	{"malloc calloc aligned_alloc _Zn[wa]m* __cxa_allocate_exception",
	 {"", 'a', RK_SETS_ERRNO}},
	{"strdup strndup", {"r", 'a', RK_SETS_ERRNO}},
	{"realloc", {"w", 'a', RK_SETS_ERRNO}},
	{"free _Zd[la]Pv* __cxa_free_exception", {"w", '-', 0}},
	{"strlen strnlen _ZSt11_Hash_bytesPKvmm", {"r", '-', 0}},
	{"strchr strrchr memchr memrchr", {"r", '0', 0}},
	{"strstr strpbrk", {"rr", '0', 0}},
	{"strcmp strncmp strcasecmp strncasecmp strspn strcspn", {"rr", '-', 0}},
	{"memcmp bcmp", {"rrn", '-', 0}},
	{"?(__)@(memcpy|memmove|mempcpy|strncpy)?(_chk)", {"wrn", '0', 0}},
	{"?(__)memset?(_chk)", {"w-n", '0', 0}},
	{"?(__)@(strcpy|stpcpy|strcat|strncat)?(_chk)", {"wr", '0', 0}},
	{"atoi atol atoll atof", {"r", '-', RK_SETS_ERRNO}},
	{"?(__isoc23_)strto@(l|ll|ul|ull|d|f|ld)", {"rw", '-', RK_SETS_ERRNO}},
	{"sprintf", {"wf", '-', 0}},
	{"snprintf", {"wnf", '-', 0}},
	{"__sprintf_chk", {"w--f", '-', 0}},
	{"__snprintf_chk", {"wn--f", '-', 0}},
	{"_ZSt18_Rb_tree_@(in|de)crement*", {"R", 'R', 0}},
	{"_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE@(7compare|4size|6length)E@(RKS4_|"
	 "PKc|v)",
	 {"RR", '-', 0}},

	{"rand random srand srandom drand48 lrand48 mrand48 srand48 clock __cxa_end_catch",
	 {"", '-', RK_KEEPS_STATE}},
	{"abort __assert_fail _ZSt9terminatev", {"", '-', RK_FAILS}},
	{"exit _exit _Exit", {"s", '-', RK_FAILS}},
	{"rk_co_no_yield_begin", {"", '-', RK_OPENS_REGION}},
	{"putchar putc fputc fflush getchar getc fgetc", {"", '-', STREAM}},
	{"puts fputs fwrite", {"r", '-', STREAM}},
	{"write", {"-rn", '-', STREAM}},
	{"perror", {"r", '-', STREAM | RK_READS_ERRNO}},
	{"printf", {"f", '-', STREAM}},
	{"fprintf __printf_chk", {"-f", '-', STREAM}},
	{"__fprintf_chk", {"--f", '-', STREAM}},
	{"pthread_@(mutex|spin|rwlock)_?(try)?(rd|wr|un)lock mtx_?(try|un)lock",
	 {"", '-', RK_KEEPS_STATE}},
	{"_ZNSt+([0-9])@(*_error|out_of_range|invalid_argument)C[12]EPKc", {"wr", '-', 0}},
	{"__cxa_begin_catch", {"", 'p', RK_KEEPS_STATE}},
	{"__cxa_throw __cxa_rethrow __cxa_throw_bad_array_new_length _Unwind_Resume "
	 "_ZSt+([0-9])__throw_*",
	 {"", '-', RK_KEEPS_STATE | RK_THROWS}},
};

const struct rk_import *rk_import_find(struct rk_str name)
{
	char text[LONGEST_NAME], pattern[LONGEST_NAME];
	snprintf(text, sizeof(text), "%.*s", RK_STR_ARG(name));
	for (size_t row = 0; row < RK_LENGTH(known); row++)
		for (const char *at = known[row].names; *at; at += strspn(at, " ")) {
			int length = (int)strcspn(at, " ");
			snprintf(pattern, sizeof(pattern), "%.*s", length, at);
			if (fnmatch(pattern, text, FNM_EXTMATCH) == 0)
				return &known[row].import;
			at += length;
		}
	return NULL;
}

const char *rk_format_arguments(struct rk_arena *arena, struct rk_str format)
{
	RK_VEC(char) letters = {0};
	bool converting = false;
	for (size_t i = 0; i < format.len; i++) {
		char c = format.data[i];
		if (!c) {
			rk_push(arena, &letters, '\0');
			return letters.data;
		}
		if (!converting) {
			converting = c == '%';
			continue;
		}
		if (strchr("*diouxXcps", c))
			rk_push(arena, &letters, c == 's' ? 'r' : '-');
		if (strchr("diouxXcps%aAeEfFgG", c))
			converting = false;
		else if (!strchr("*0123456789.+-#' hlLjzt", c))
			return NULL;
	}
	return NULL;
}
