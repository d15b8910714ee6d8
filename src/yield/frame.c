// A store to a known place in the stack replaces a cell. One with an unknown index may hit any of
// the cells that lie end to end from its array's start; the compiler's own slots are out of its
// reach, as they are in any valid program.
#include "yield/frame.h"

static void scatter(struct rk_guesses *g, struct rk_task_state *state, rk_guess_id value)
{
	state->scattered = rk_guess_join(g, state->scattered, value);
}

rk_guess_id rk_guess_narrow(struct rk_guesses *g, rk_guess_id value, uint32_t size)
{
	// Zero is the same at any width, and vectors of it clear pointers.
	if (value == rk_guess_exact(g, RK_FROM_NOWHERE, 0, 0))
		return value;
	if (!size || size > RK_WORD)
		return rk_guess_blur(g, value);
	if (size == RK_WORD)
		return value;
	if (size != sizeof(uint32_t))
		return 0;
	rk_each_origin (o, g, value)
		if (g->addresses_are_certain ||
		    (o != RK_FROM_IMAGE && g->origins.data[o].kind != RK_FROM_GLOBAL))
			return 0;
	return value;
}

bool rk_state_join(struct rk_guesses *g, struct rk_task_state *into,
		   const struct rk_task_state *other)
{
	if (!other->reached || !into->reached) {
		if (other->reached)
			*into = *other;
		return other->reached;
	}
	bool changed = false;
	for (uint32_t p = 0; p < RK_NUM_PLACES; p++) {
		rk_guess_id joined = rk_guess_join(g, into->places[p], other->places[p]);
		changed |= joined != into->places[p];
		into->places[p] = joined;
	}
	rk_guess_id scattered = into->scattered;
	scatter(g, into, other->scattered);
	// Only cells that both have stay cells.
	uint32_t kept = 0, k = 0;
	for (uint32_t c = 0; c < into->num_cells; c++) {
		struct rk_cell cell = into->cells[c];
		for (; k < other->num_cells && other->cells[k].offset < cell.offset; k++)
			scatter(g, into, other->cells[k].value);
		if (k == other->num_cells || other->cells[k].offset != cell.offset ||
		    other->cells[k].size != cell.size) {
			scatter(g, into, cell.value);
			changed = true;
			continue;
		}
		cell.value = rk_guess_join(g, cell.value, other->cells[k++].value);
		changed |= cell.value != into->cells[c].value;
		into->cells[kept++] = cell;
	}
	for (; k < other->num_cells; k++)
		scatter(g, into, other->cells[k].value);
	into->num_cells = kept;
	return changed || scattered != into->scattered;
}

static bool is_in_cells(const struct rk_value_guess *address, uint32_t size)
{
	return address->exact && address->base == RK_FROM_STACK && !address->stride && size &&
	       address->offset == (int32_t)address->offset;
}

// The first cell that ends after `offset`.
static uint32_t cell_from(const struct rk_task_state *state, int64_t offset)
{
	uint32_t c = 0;
	while (c < state->num_cells &&
	       (int64_t)state->cells[c].offset + state->cells[c].size <= offset)
		c++;
	return c;
}

static rk_guess_id load_cells(struct rk_guesses *g, const struct rk_task_state *state,
			      int64_t offset, uint32_t size)
{
	rk_guess_id value = 0;
	uint32_t covered = 0;
	for (const struct rk_cell *cell = &state->cells[cell_from(state, offset)];
	     cell < state->cells + state->num_cells && cell->offset < offset + size; cell++) {
		if (cell->offset == offset && cell->size >= size)
			return cell->value;
		value = rk_guess_join(g, value, cell->value);
		covered += cell->offset >= offset ? cell->size : 0;
	}
	return covered == size ? value : rk_guess_join(g, value, state->scattered);
}

// Any cell of the array that `offset` lies in or at the end of. Pushed cells form an array only
// where they are a call's arguments.
static rk_guess_id load_array(struct rk_guesses *g, const struct rk_task_state *state,
			      int64_t offset)
{
	const struct rk_cell *cells = state->cells;
	uint32_t c = cell_from(state, offset);
	bool pushed = c < state->num_cells && cells[c].offset == offset && cells[c].pushed;
	while (c && !cells[c - 1].pushed && cells[c - 1].offset + cells[c - 1].size >= offset)
		offset = cells[--c].offset;
	rk_guess_id value = 0;
	for (; c < state->num_cells && (pushed || !cells[c].pushed); c++)
		value = rk_guess_join(g, value, cells[c].value);
	return value;
}

rk_guess_id rk_state_load(struct rk_guesses *g, const struct rk_task_state *state,
			  rk_guess_id address, uint32_t size)
{
	if (is_in_cells(&g->all.data[address], size))
		return rk_guess_narrow(g, load_cells(g, state, g->all.data[address].offset, size),
				       size);
	if (size && size < RK_WORD)
		return 0;
	rk_guess_id value = rk_guess_load(g, address, size == RK_WORD),
		    within = rk_guess_blur(g, address);
	rk_each_origin (o, g, within) {
		if (!rk_origin_is_private(g, o))
			continue;
		value = rk_guess_join(g, value, state->scattered);
		if (o != RK_FROM_ALLOCATOR)
			value = rk_guess_join(g, value,
					      load_array(g, state, g->origins.data[o].offset));
	}
	return value;
}

static void set_cell(struct rk_guesses *g, struct rk_task_state *state, struct rk_cell cell)
{
	uint32_t first = cell_from(state, cell.offset), end = first;
	while (end < state->num_cells &&
	       state->cells[end].offset < (int64_t)cell.offset + cell.size)
		end++;
	if (end == first && state->num_cells == RK_MOST_CELLS) {
		scatter(g, state, cell.value);
		return;
	}
	memmove(&state->cells[first + 1], &state->cells[end],
		(state->num_cells - end) * sizeof(cell));
	state->num_cells += first + 1 - end;
	state->cells[first] = cell;
}

// The cells from `offset` on may get the value: those within `size`, or else those of one array.
static void weaken_cells(struct rk_guesses *g, struct rk_task_state *state, int64_t offset,
			 uint32_t size, rk_guess_id value)
{
	int64_t end = offset + RK_MAX(size, 1);
	for (struct rk_cell *cell = &state->cells[cell_from(state, offset)];
	     cell < state->cells + state->num_cells && cell->offset < end && !cell->pushed;
	     cell++) {
		cell->value = rk_guess_blur(g, rk_guess_join(g, cell->value, value));
		end = size ? end : (int64_t)cell->offset + cell->size + 1;
	}
}

void rk_state_store(struct rk_guesses *g, struct rk_task_state *state, rk_guess_id address,
		    uint32_t size, rk_guess_id value)
{
	enum {
		WIDEST_STORE = 64 // bytes
	};
	struct rk_value_guess at = g->all.data[address];
	value = rk_guess_narrow(g, value, size);
	if (is_in_cells(&at, size) && size <= WIDEST_STORE) {
		for (uint32_t done = 0; done < size; done += RK_WORD)
			set_cell(g, state,
				 (struct rk_cell){(int32_t)(at.offset + done), value,
						  (uint8_t)RK_MIN(size - done, RK_WORD), false});
		return;
	}
	rk_guess_id within = rk_guess_blur(g, address);
	rk_each_origin (o, g, within) {
		if (rk_origin_is_private(g, o))
			scatter(g, state, value);
		if (g->origins.data[o].kind == RK_FROM_LOCAL)
			weaken_cells(g, state, g->origins.data[o].offset,
				     is_in_cells(&at, size) ? size : 0, value);
	}
}

void rk_state_push(struct rk_guesses *g, struct rk_task_state *state, rk_guess_id value)
{
	rk_guess_id *top = &state->places[RK_STACK_POINTER];
	*top = rk_guess_add(g, *top, rk_guess_exact(g, RK_FROM_NOWHERE, 0, -RK_WORD));
	if (is_in_cells(&g->all.data[*top], RK_WORD))
		set_cell(g, state,
			 (struct rk_cell){(int32_t)g->all.data[*top].offset, value, RK_WORD, true});
	else
		scatter(g, state, value);
}

void rk_state_unwind(const struct rk_guesses *g, struct rk_task_state *state)
{
	const struct rk_value_guess *top = &g->all.data[state->places[RK_STACK_POINTER]];
	uint32_t gone = is_in_cells(top, RK_WORD) ? cell_from(state, top->offset) : 0;
	state->num_cells -= gone;
	memmove(state->cells, state->cells + gone, state->num_cells * sizeof(*state->cells));
}
