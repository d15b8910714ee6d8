#include "binary/name.h"

#include <demangle.h>

// LLVM moves repeated runs of instructions into functions, and numbers those as it finds them.
#define OUTLINED "OUTLINED_FUNCTION_"

// Some template names expand exponentially, so the rest of a longer one is dropped.
enum {
	MAX_DEMANGLED = 8192
};

struct printed {
	char text[MAX_DEMANGLED];
	size_t len;
};

// Legacy Rust names hold dots of their own, and end in a hash: 17h<16 digits>E.
static size_t legacy_rust_length(const char *symbol)
{
	if (strncmp(symbol, "_ZN", 3) != 0)
		return 0;
	for (const char *at = symbol; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == 16 && at[19] == 'E' &&
		    (!at[20] || at[20] == '.'))
			return (size_t)(at + 20 - symbol);
	return 0;
}

struct rk_str rk_name_stem(const char *symbol)
{
	const char *dot = *symbol ? strchr(symbol + 1, '.') : NULL;
	if (!dot)
		return rk_str(symbol);
	size_t rust = legacy_rust_length(symbol);
	return (struct rk_str){symbol, rust ? rust : (size_t)(dot - symbol)};
}

static void append(const char *text, size_t len, void *context)
{
	struct printed *out = context;
	len = RK_MIN(len, sizeof(out->text) - out->len);
	// The Rust demangler passes a null pointer for an empty name.
	if (len)
		memcpy(out->text + out->len, text, len);
	out->len += len;
}

// The result lies in `out`, or in `symbol`.
static struct rk_str demangle_stem(const char *symbol, int options, struct printed *out)
{
	struct rk_str stem = rk_name_stem(symbol);
	char mangled[MAX_DEMANGLED];
	if (stem.len >= sizeof(mangled) ||
	    (!rk_str_starts(stem, "_Z") && !rk_str_starts(stem, "_R")))
		return stem;
	memcpy(mangled, stem.data, stem.len);
	mangled[stem.len] = '\0';
	// Rust goes first, because its legacy names are valid C++ ones.
	bool rust = mangled[1] == 'R' || legacy_rust_length(mangled);
	out->len = 0;
	if (!(rust ? rust_demangle_callback(mangled, 0, append, out)
		   : cplus_demangle_v3_callback(mangled, options, append, out)))
		return stem;
	return (struct rk_str){out->text, out->len};
}

bool rk_name_is_legacy_rust(const char *symbol)
{
	return legacy_rust_length(symbol) != 0;
}

uint64_t rk_name_rust_key(const char *symbol)
{
	if (strncmp(symbol, "_R", 2) != 0 && !legacy_rust_length(symbol))
		return 0;
	struct printed printed;
	return rk_str_hash(demangle_stem(symbol, 0, &printed)) | 1;
}

bool rk_name_has_ordinal(const char *symbol)
{
	static const char *const in_any[] = {"$_",
					     "._anon_",
					     "_block_invoke", // clang and gcc
					     "._omp_fn",
					     ".omp_outlined", // OpenMP
					     "$closure",
					     "{closure",
					     "{async_block", // Rust
					     ".func",
					     ".gowrap",
					     ".deferwrap",
					     "-range", // Go
					     OUTLINED,
					     NULL};
	// Demangling is slow, so the mangled name must first have the letters for one of these.
	static const char *const mangled[] = {"Ul", "Ut", "NC", NULL};
	static const char *const demangled[] = {"{lambda", "{unnamed type", "{closure", NULL};
	// Local classes of one name in one function are numbered too.
	if (strncmp(symbol, "_ZZ", 3) == 0 || rk_str_holds_any(rk_str(symbol), in_any))
		return true;
	struct printed printed;
	return *symbol == '_' && rk_str_holds_any(rk_str(symbol), mangled) &&
	       rk_str_holds_any(demangle_stem(symbol, DMGL_PARAMS, &printed), demangled);
}

uint64_t rk_name_family(const char *symbol)
{
	struct printed printed;
	size_t legacy = legacy_rust_length(symbol);
	struct rk_str name = legacy ? (struct rk_str){symbol, legacy - strlen("0123456789abcdefE")}
			     : strncmp(symbol, "_R", 2) == 0 ? demangle_stem(symbol, 0, &printed)
							     : rk_str(symbol);
	// A suffix such as .isra.0 comes and goes. But gcc's name for an anonymous type has a dot
	// too.
	if (!legacy && rk_str_starts(name, "_Z") && !strstr(symbol, "._anon_"))
		name = rk_name_stem(symbol);
	// The first of a kind may have no number, and then no separator for it.
	char letters[MAX_DEMANGLED];
	size_t len = 0;
	for (size_t i = 0; i < name.len && len < sizeof(letters); i++) {
		letters[len] = name.data[i];
		len += (name.data[i] < '0' || name.data[i] > '9') && name.data[i] != '_' &&
		       name.data[i] != '.';
	}
	return rk_str_hash((struct rk_str){letters, len}) | 1;
}

const char *rk_name_demangle(struct rk_arena *arena, const char *symbol)
{
	struct printed printed;
	struct rk_str name = demangle_stem(symbol, DMGL_PARAMS | DMGL_RET_DROP, &printed);
	return rk_format(arena, "%.*s%s", RK_STR_ARG(name), symbol + rk_name_stem(symbol).len);
}

static bool is_operator(struct rk_str name)
{
	return rk_str_starts(name, "operator") && name.len > 8 &&
	       strchr(" !%&(*+,-/<=>[^|~\"", name.data[8]);
}

// The length of the plain name that `name` starts with, before any arguments or tags.
static size_t base_length(struct rk_str name)
{
	size_t len = 1;
	if (is_operator(name)) {
		len = name.data[8] == '(' || name.data[8] == '[' ? 10 : 9;
		if (name.data[8] == '<' && name.len > 9 && name.data[9] == '<')
			len++;
	}
	while (len < name.len && !strchr("<([", name.data[len]))
		len++;
	len = RK_MIN(len, name.len);
	while (len > 1 && name.data[len - 1] == ' ')
		len--;
	return len;
}

// Where the last part of a qualified name starts.
static size_t base_start(struct rk_str name)
{
	size_t start = 0;
	for (size_t i = 0, depth = 0; i < name.len; i++) {
		char c = name.data[i];
		if (!depth && i == start && is_operator(rk_str_skip(name, i)))
			i += base_length(rk_str_skip(name, i)) - 1;
		else if (c == '<' || c == '(' || c == '{' || c == '[')
			depth++;
		else if (depth && (c == ')' || c == '}' || c == ']' ||
				   (c == '>' && name.data[i - 1] != '-')))
			depth--;
		else if (!depth && c == ':' && rk_str_starts(rk_str_skip(name, i), "::") &&
			 !rk_str_starts(rk_str_skip(name, i), "::<"))
			start = ++i + 1;
	}
	return start;
}

static struct rk_name_parts split(struct rk_str name)
{
	size_t start = base_start(name);
	struct rk_str rest = rk_str_skip(name, start), base = rk_str_head(rest, base_length(rest));
	if (rk_str_ends(base, "::"))
		base.len -= 2;
	return (struct rk_name_parts){
		rk_str_head(name, start ? start - 2 : 0), base, rk_str_skip(rest, base.len), {0}};
}

struct rk_name_parts rk_name_split(struct rk_arena *arena, const char *symbol)
{
	struct printed printed;
	struct rk_str name = demangle_stem(symbol, DMGL_PARAMS | DMGL_RET_DROP, &printed);
	struct rk_name_parts parts = split(rk_str(rk_str_dup(arena, name)));
	parts.suffix = rk_str(symbol + rk_name_stem(symbol).len);
	return parts;
}

bool rk_name_answers_to(const char *symbol, uint32_t ordinal, const char *wanted)
{
	RK_SCRATCH scratch = {0};
	if (strcmp(symbol, wanted) == 0 || rk_str_is(rk_name_stem(symbol), wanted) ||
	    (ordinal && strcmp(rk_format(&scratch, "%s/%u", symbol, ordinal), wanted) == 0))
		return true;
	struct printed printed;
	struct rk_str name = demangle_stem(symbol, DMGL_PARAMS | DMGL_RET_DROP, &printed);
	struct rk_name_parts parts = split(name);
	return rk_str_is(name, wanted) || rk_str_is(parts.base, wanted) ||
	       rk_str_is(rk_str_head(name, (size_t)(parts.parameters.data - name.data)), wanted);
}

static uint32_t key_of(struct rk_str base)
{
	return (uint32_t)rk_str_hash(base) | 1;
}

uint32_t rk_name_key_of_symbol(const char *symbol)
{
	if (rk_str_starts(rk_str(symbol), OUTLINED))
		return key_of(rk_str(OUTLINED));
	struct printed printed;
	return key_of(split(demangle_stem(symbol, 0, &printed)).base);
}

uint32_t rk_name_key_of_source(const char *name)
{
	return key_of(rk_str_head(rk_str(name), base_length(rk_str(name))));
}
