#include "formats/open.h"
#include "unit.h"

static struct rk_str fixture(struct rk_arena *arena)
{
	RK_CLEANUP(rk_input_close) struct rk_input input;
	assert_null(
		rk_input_open(rk_path_join(arena, __FILE__, "../../fixtures/pack-v1.rkp"), &input));
	return (struct rk_str){rk_arena_clone(arena, input.bytes.data, input.bytes.len),
			       input.bytes.len};
}

static void assert_refused(struct rk_str bytes)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile = {.path = "pack"};
	struct rk_error *err = rk_pack.read(bytes, &profile);
	assert_non_null(err);
	rk_error_free(err);
}

TEST(version_1_opens_whole)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile profile = {.path = "pack"};
	assert_null(rk_pack.read(fixture(&scratch), &profile));
	struct rk_snapshot snapshot = profile.snapshot;
	assert_string_equal(snapshot.binary, "app");
	assert_true(snapshot.has_sources && !snapshot.sparse);
	uint32_t f = 0;
	while (f < snapshot.num_functions && strcmp(snapshot.functions[f].name, "step") != 0)
		f++;
	assert_true(f < snapshot.num_functions);
	const struct rk_old_function *step = &snapshot.functions[f];
	assert_string_equal(step->unit, "work.c");
	assert_int_equal(step->ordinal, 1);
	assert_int_equal(step->counts->entry, 1000);
	assert_int_equal(step->body->num_scopes, 3);
	const struct rk_scope *inlined = &step->body->scopes[2];
	assert_string_equal(inlined->name, "tally");
	assert_int_equal(inlined->parent, 0);
	const struct rk_source_file *file = &snapshot.files[inlined->call.file];
	assert_string_equal(file->path, "/src/lib/work.c");
	assert_string_equal(file->relative, "lib/work.c");
	assert_true(rk_str_is(rk_text_line(&file->text, inlined->call.line),
			      "        tally(&sum, n * 5);"));
	// Of a line without code, only the hash is kept.
	assert_int_equal(rk_text_line(&file->text, 6).len, 0);
	assert_int_equal(rk_text_hash(&file->text, 6),
			 rk_text_split(&scratch, rk_str("/* more */")).hash[0]);
}

TEST(any_changed_byte_or_cut_is_refused)
{
	RK_SCRATCH scratch = {0};
	struct rk_str pack = fixture(&scratch);
	uint8_t *bytes = (uint8_t *)pack.data;
	for (size_t i = 0; i < pack.len; i++) {
		assert_refused(rk_str_head(pack, i));
		for (unsigned bit = 1; bit < 256; bit <<= 1) {
			bytes[i] ^= (uint8_t)bit;
			assert_refused(pack);
			bytes[i] ^= (uint8_t)bit;
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(version_1_opens_whole),
		cmocka_unit_test(any_changed_byte_or_cut_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
