// Each slot gets statements until its weight is spent, at the prices that segment.c would charge.
// Sources are never written and products have two factors, so no value grows or overflows.
#include "tune/proxy.h"

enum {
	MAX_TERMS = 3 // in one statement
};

struct writer {
	FILE *stream;
	const struct rk_proxy *proxy;
	const struct rk_option_set *set;
	uint32_t variant, slot;
	uint64_t draws;
	int64_t left;	// of the slot's weight
	uint64_t paid;	// a bit for each variable that has had its one load or store
	uint32_t owed;	// the traits that are still to be shown
	uint32_t loops; // around this place
	uint32_t stores, temporaries, cases;
};

static uint32_t draw(struct writer *w, uint32_t limit)
{
	return (uint32_t)(rk_mix(++w->draws, w->variant) >> 8) % limit;
}

static bool is_floating(const struct rk_proxy *proxy)
{
	return proxy->traits & RK_TRAIT_FLOATING;
}

char rk_proxy_element(const struct rk_proxy *proxy, uint32_t variant)
{
	return (is_floating(proxy) ? "ffd" : "isi")[variant];
}

static void pay(struct writer *w, enum rk_cost_class operation)
{
	if (operation == RK_COST_ARITHMETIC && is_floating(w->proxy))
		operation = RK_COST_FLOAT_ADD;
	w->left -= w->proxy->costs->latency[operation];
}

static void pay_once(struct writer *w, char variable, uint32_t price)
{
	uint64_t bit = UINT64_C(1) << (variable - 'a');
	w->left -= w->paid & bit ? 0 : price;
	w->paid |= bit;
}

// Each loop's counter starts at that of the loop around it, so no round repeats another.
static char counter(const struct writer *w)
{
	return (char)('o' + w->loops);
}

static void write_element(struct writer *w, char array, uint32_t shift, uint32_t price)
{
	fprintf(w->stream, shift ? "%c[%c + %u]" : "%c[%c]", array, counter(w), shift);
	pay_once(w, array, w->proxy->costs->load);
	w->left -= price + (shift ? w->proxy->costs->latency[RK_COST_ARITHMETIC] : 0);
}

static void write_load(struct writer *w, uint32_t term)
{
	write_element(w, "bce"[term % 3], w -> stores + w -> temporaries,
		      w -> proxy -> costs -> load);
}

static void write_term(struct writer *w, uint32_t term)
{
	const struct rk_costs *costs = w->proxy->costs;
	write_load(w, term);
	uint32_t kind = w->left / 2 >= costs->load ? draw(w, 4) : 0;
	if (kind == 1) {
		fputs(" * k", w->stream);
		pay_once(w, 'k', costs->load);
		pay(w, RK_COST_MULTIPLY);
	} else if (kind == 2) {
		fputs(" * ", w->stream);
		write_load(w, term + 1);
		pay(w, RK_COST_MULTIPLY);
	}
}

static bool settle(struct writer *w, enum rk_trait trait)
{
	bool owed = w->owed & trait;
	w->owed &= ~(uint32_t)trait;
	return owed;
}

// A sum of constants, or a call on one, would need no loop: there a term is `required`.
static void write_sum(struct writer *w, bool has_term, bool required)
{
	for (uint32_t term = 0;
	     term < MAX_TERMS && (w->left > w->proxy->costs->load || (required && !has_term));
	     term++) {
		if (has_term) {
			fputs(draw(w, 3) ? " + " : " - ", w->stream);
			pay(w, RK_COST_ARITHMETIC);
		}
		write_term(w, term);
		has_term = true;
	}
	fputs(has_term ? "" : "k", w->stream);
}

// A statement, after one that prepares a temporary if the weight allows.
static void write_statement(struct writer *w, bool innermost)
{
	const struct rk_costs *costs = w->proxy->costs;
	uint32_t temporary = 0;
	if (w->left > 12 * (int64_t)costs->load && draw(w, 3)) {
		fprintf(w->stream, "; T t%u = ", w->temporaries + 1);
		int64_t kept = 3 * (int64_t)costs->load + 2 * (int64_t)costs->store;
		w->left -= costs->store + kept;
		pay(w, RK_COST_MOVE);
		write_sum(w, false, false);
		fputs(";\n", w->stream);
		w->left += kept;
		temporary = ++w->temporaries;
	}
	bool carries = innermost && settle(w, RK_TRAIT_CARRIES);
	if (carries) {
		// A plain sum can be vectorized, and a recurrence cannot.
		const char *recurrence =
			is_floating(w->proxy) ? "h = h * (T)0.5 + " : "h = (h >> 1) + ";
		fputs(w->variant == 2 ? recurrence : "h += ", w->stream);
		w->left -= costs->load + costs->store;
		pay(w, RK_COST_ARITHMETIC);
	} else {
		write_element(w, "ad"[w->stores % 2], w -> stores / 2 * 512, costs -> store);
		fputs(" = ", w->stream);
		pay(w, RK_COST_MOVE);
	}
	bool calls = innermost && settle(w, RK_TRAIT_CALLS);
	if (calls) {
		fputs(is_floating(w->proxy) ? "opaque_float(" : "opaque_int(", w->stream);
		pay(w, RK_COST_CALL);
	}
	if (temporary) {
		fprintf(w->stream, "t%u", temporary);
		w->left -= costs->load;
	}
	write_sum(w, temporary, carries || calls);
	fputs(calls ? ");\n" : ";\n", w->stream);
	w->stores = (w->stores + 1) % 8;
}

static void write_slot(struct writer *w, char inside, bool innermost, bool required)
{
	for (; required || w->left > w->proxy->costs->store; required = false) {
		write_statement(w, innermost);
		if (inside == RK_NODE_SWITCH)
			fprintf(w->stream, "break;\ncase %u:;\n", ++w->cases);
	}
}

static const char *skip_structure(const char *shape)
{
	int depth = 0;
	for (shape++; *shape == '(' || depth; shape++)
		depth += (*shape == '(') - (*shape == ')');
	return shape;
}

static bool holds(const char *shape, char type)
{
	return memchr(shape + 1, type, (size_t)(skip_structure(shape) - shape - 1));
}

// `g` holds zeros, which the compiler cannot know.
static void write_loop_header(struct writer *w, const char *shape, bool innermost)
{
	const struct rk_costs *costs = w->proxy->costs;
	char outer = counter(w);
	w->loops++;
	if (innermost && w->set->pragma)
		fprintf(w->stream, "#pragma %s\n", w->set->pragma);
	fprintf(w->stream, "for (int %c = %c; ", counter(w), outer);
	if (innermost && !holds(shape, RK_NODE_CONDITION) && settle(w, RK_TRAIT_LEAVES)) {
		write_element(w, 'g', 0, costs->load + costs->latency[RK_COST_ARITHMETIC]);
		fputs(" + ", w->stream);
	}
	char limit = innermost ? 'n' : 'm';
	fprintf(w->stream, "%c < %c; %c++) {\n", counter(w), limit, counter(w));
	pay_once(w, counter(w), costs->load);
	pay_once(w, limit, costs->load);
	w->left -= costs->latency[RK_COST_ARITHMETIC];
}

// Returns whether the structure's body must end by leaving the loop.
static bool write_header(struct writer *w, const char *shape, bool innermost)
{
	bool leaves = *shape == RK_NODE_CONDITION && settle(w, RK_TRAIT_LEAVES);
	if (*shape == RK_NODE_ELSE) {
		fputs("else {\n", w->stream);
		return false;
	}
	pay(w, RK_COST_COMPARE);
	pay(w, RK_COST_BRANCH);
	if (*shape == RK_NODE_LOOP) {
		write_loop_header(w, shape, innermost);
	} else if (*shape == RK_NODE_SWITCH) {
		fputs("switch ((int)", w->stream);
		write_load(w, 0);
		fputs(" & 3) {\ncase 0:;\n", w->stream);
	} else {
		fputs("if (", w->stream);
		write_element(w, leaves ? 'g' : 'b', w->slot / 2, w->proxy->costs->load);
		fprintf(w->stream, leaves ? ") {\n" : " > %d) {\n", w->variant ? 20 : 2);
	}
	return leaves;
}

static void write_structure(struct writer *w, const char *shape, bool innermost)
{
	if (*shape == RK_NODE_LOOP)
		innermost = !holds(shape, RK_NODE_LOOP);
	w->left = w->proxy->weights[w->slot++];
	bool leaves = write_header(w, shape, innermost), nested = shape[1] == '(';
	// The way out never runs, so the traits must show elsewhere.
	innermost &= !leaves;
	write_slot(w, *shape, innermost, !nested && !leaves);
	for (const char *inner = shape + 2; nested && *inner != ')';) {
		write_structure(w, inner, innermost);
		inner = skip_structure(inner);
		w->left = w->proxy->weights[w->slot++];
		if (*inner != RK_NODE_ELSE)
			write_slot(w, *shape, innermost, false);
	}
	if (*shape == RK_NODE_LOOP && innermost && w->owed & (RK_TRAIT_CALLS | RK_TRAIT_CARRIES))
		write_statement(w, true);
	fputs(leaves ? "goto done;\n}\n" : "}\n", w->stream);
	w->loops -= *shape == RK_NODE_LOOP;
}

void rk_proxy_write(FILE *stream, const struct rk_proxy *proxy, uint32_t variant,
		    const struct rk_option_set *set, uint32_t number)
{
	static const char *const types[] = {
		['f'] = "float", ['d'] = "double", ['i'] = "int", ['s'] = "short"};
	struct writer w = {stream, proxy, set, variant, .owed = proxy->traits};
	fprintf(stream,
		"#define T %s\nint opaque_int(int);\nfloat opaque_float(float);\n%s\n"
		"double proxy_%u_%u(void **arrays, int n, int m, int factor)\n{\n"
		"T *a = arrays[0], *d = arrays[1];\n"
		"const T *b = arrays[2], *c = arrays[3], *e = arrays[4];\n"
		"const int *g = arrays[5];\nconst int o = 0;\nT k = (T)factor;\n%s h = 0;\n",
		types[(int)rk_proxy_element(proxy, variant)], set->attribute ? set->attribute : "",
		variant, number, is_floating(proxy) ? "T" : "int");
	write_structure(&w, proxy->shape, false);
	fputs("done:\nreturn h;\n}\n#undef T\n\n", stream);
}
