// The devices on which the tracer goes on with a call that a stop cut short. None is opened.
#include "../../runtime/record/tracer/devices.h"
#include "unit.h"

TEST(only_streams_of_bytes_are_continued)
{
	static const struct {
		unsigned major, minor;
		bool reads, writes;
	} cases[] = {
		{1, 5, true, true},	 // zero
		{1, 9, true, true},	 // urandom
		{1, 11, false, false},	 // kmsg
		{5, 2, false, true},	 // ptmx
		{136, 300, false, true}, // pts/300
		{4, 64, false, true},	 // ttyS0
		{9, 0, false, false},	 // a tape
		{10, 200, false, false}, // net/tun
		{10, 229, false, false}, // fuse
	};
	for (size_t i = 0; i < RK_LENGTH(cases); i++) {
		dev_t device = makedev(cases[i].major, cases[i].minor);
		assert_int_equal(device_fills_buffers(device), cases[i].reads);
		assert_int_equal(device_empties_buffers(device), cases[i].writes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(only_streams_of_bytes_are_continued)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
