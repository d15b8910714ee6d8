// The note lists functions and then their cold parts. Every output address in it is a distance from
// the one before. A piece's first landmarks may give no input offset, since they have not moved.
#include "binary/translation.h"

#include "base/cursor.h"

enum {
	HASH_BYTES = 8
};

struct reader {
	struct rk_arena *arena;
	struct rk_cursor in;
	struct rk_translation *table;
	uint64_t address;
};

static void read_landmarks(struct reader *r, struct rk_piece *piece, uint64_t skew)
{
	uint64_t start = r->address, count = rk_cursor_uleb(&r->in);
	uint64_t unmoved = rk_cursor_uleb(&r->in);
	struct rk_str branch_bits = rk_cursor_bytes(&r->in, unmoved / 8 + (unmoved % 8 != 0));
	uint64_t input = 0; // twice the offset, and one more for a branch
	uint64_t last_output = 0;
	for (uint64_t i = 0; i < count && !r->in.failed; i++) {
		r->address += rk_cursor_uleb(&r->in);
		uint64_t output = r->address - start;
		if (i < unmoved)
			input = 2 * (output + skew) +
				((uint8_t)branch_bits.data[i / 8] >> i % 8 & 1);
		else
			input += (uint64_t)rk_cursor_sleb(&r->in);
		if (!(input & 1)) {
			rk_cursor_bytes(&r->in, HASH_BYTES);
			rk_cursor_uleb(&r->in); // the block's number
		}
		if (output > UINT32_MAX || output < last_output)
			rk_cursor_fail(&r->in);
		last_output = output;
		// BOLT may list a branch under a cold part although it went into the hot one. Its
		// offset is then negative, in 32 bits.
		if (output > INT32_MAX)
			continue;
		rk_push(r->arena, &piece->landmarks,
			(struct rk_landmark){(uint32_t)output, (uint32_t)input / 2, input & 1});
	}
}

static void read_pieces(struct reader *r, bool cold)
{
	uint64_t parent = 0, num_functions = r->table->pieces.len;
	for (uint64_t left = rk_cursor_uleb(&r->in); left && !r->in.failed; left--) {
		r->address += rk_cursor_uleb(&r->in);
		struct rk_piece piece = {.function = r->address};
		rk_map_add(r->arena, &r->table->by_address, r->address, r->table->pieces.len);
		uint64_t skew = 0, more_entries = 0;
		if (!cold) {
			rk_cursor_bytes(&r->in, HASH_BYTES);
			rk_cursor_uleb(&r->in); // the number of blocks
			more_entries = rk_cursor_uleb(&r->in);
		} else if ((parent += rk_cursor_uleb(&r->in)) < num_functions) {
			piece.function = r->table->pieces.data[parent].function;
			skew = rk_cursor_uleb(&r->in);
		} else {
			rk_cursor_fail(&r->in);
		}
		read_landmarks(r, &piece, skew);
		for (; more_entries && !r->in.failed; more_entries--)
			rk_cursor_uleb(&r->in);
		rk_push(r->arena, &r->table->pieces, piece);
	}
}

struct rk_error *rk_translation_parse(struct rk_arena *arena, struct rk_str note,
				      struct rk_translation *out)
{
	*out = (struct rk_translation){0};
	struct rk_cursor header = rk_cursor(note);
	uint64_t name_size = rk_cursor_uint(&header, 4), size = rk_cursor_uint(&header, 4);
	rk_cursor_bytes(&header, 4 + (name_size + 3) / 4 * 4);
	struct reader r = {arena, rk_cursor(rk_cursor_bytes(&header, size)), out, 0};
	read_pieces(&r, false);
	read_pieces(&r, true);
	if (r.in.failed || rk_cursor_left(&r.in))
		return rk_error_new("its address translation table is damaged, or is not from BOLT "
				    "19 to 22; optimize it again with one of those");
	return NULL;
}

const struct rk_piece *rk_translation_piece(const struct rk_translation *table, uint64_t address)
{
	uint32_t id = rk_map_get(&table->by_address, address);
	return id == RK_NONE ? NULL : &table->pieces.data[id];
}

const struct rk_landmark *rk_piece_landmark(const struct rk_piece *piece, uint32_t offset)
{
	uint32_t low = rk_bisect(mark, &piece->landmarks, mark->output <= offset);
	return low ? &piece->landmarks.data[low - 1] : NULL;
}
