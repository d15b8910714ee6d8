"""Two releases of a C program. Each of its functions meets one kind of edit.

Every path calls a marker function, so its count can be read from a profile and worked out by hand.
"""
HEADER = """\
#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
extern volatile int sink;
void hit(int), miss(int), rare(int), never(int), extra(int);
void moved(int), in_renamed_file(int), run_left(int), run_right(int), deleted(int);
"""

MARKERS = """\
#include "app.h"
volatile int sink;
KEEP void hit(int i) { sink += i; }
KEEP void miss(int i) { sink -= i; }
KEEP void rare(int i) { sink ^= i; }
KEEP void never(int i) { sink |= i; }
KEEP void extra(int i) { sink &= i; }
"""


def function(head, condition, tag, then="hit(i);", otherwise="miss(i);", first=""):
    return f"""
{head}
{{
	{first}
	if ({condition}) {{
		{then}
		sink += {tag};
	}} else {{
		{otherwise}
		sink ^= {tag} * 3;
	}}
	if (sink == -{tag}0001)
		never({tag});
	sink = {tag};
}}
"""


def namesake(side, condition):
    return ('#include "app.h"\n' + function("static KEEP void step(int i)", condition, 21)
            + f"\nvoid run_{side}(int i)\n{{\n\tstep(i);\n\tsink = 0;\n}}\n")


def release(new):
    def pick(before, after):
        return after if new else before

    renamed = pick("tally_votes", "count_ballots")
    moved = function("KEEP void moved(int i)", "i % 8 == 0", 13)
    suffix = pick("isra.0", "constprop.3")
    main = "".join([
        '#include "app.h"\n',
        pick("", "// Every line below has moved down.\n\n\n"),
        function("KEEP void unchanged(int i)", "i % 3 == 0", 10),
        function(f"KEEP void {renamed}(int i)", "i % 4 == 0", 11),
        function(pick("KEEP void resigned(int i)", "KEEP void resigned(long bias, int i)"),
                 "i % 5 == 0", 12, first=pick("", "sink += bias;")),
        pick(moved, ""),
        f'\nstatic void cloned(int i) __asm__("cloned.{suffix}");',
        function("static KEEP void cloned(int i)", "i % 10 == 0", 14),
        function(pick("KEEP", "INLINE") + " void now_inlined(int i)", "i % 20 == 0", 15),
        "\nKEEP void absorbs(int i)\n{\n\tsink = 1;\n\tnow_inlined(i);\n\tsink = 2;\n}\n",
        function(pick("INLINE", "KEEP") + " void was_inlined(int i)", "i % 25 == 0", 16),
        "\nKEEP void sheds(int i)\n{\n\tsink = 3;\n\twas_inlined(i);\n\tsink = 4;\n}\n",
        "\nKEEP void sheds_too(int i)\n{\n\tsink = 5;\n\twas_inlined(i * 5);\n\tsink = 6;\n}\n",
        "\nKEEP void reversed(int i)\n{\n",
        pick("\tif (i % 40 == 0) {\n\t\thit(i + 7);\n\t} else {\n\t\tmiss(i - 9);\n\t}\n",
             "\tif (i % 40 != 0) {\n\t\tmiss(i - 9);\n\t} else {\n\t\thit(i + 7);\n\t}\n"),
        "\tsink = 17;\n}\n",
        function("KEEP void branches(int i)", "i % 50 == 0", 18, otherwise=pick(
            "miss(i);", "if (i & 64)\n\t\t\textra(i);\n\t\tmiss(i);")),
        pick("", "\nKEEP void newcomer(int i)\n{\n\trare(i);\n\tsink = 99;\n}\n"),
        function("KEEP void delegates(int i)", "i % 100 == 0", 19,
                 then=pick("hit(i);", "hit(i);\n\t\tnewcomer(i);")),
        pick("\nKEEP void deleted(int i)\n{\n\twhile (i /= 7)\n\t\tsink *= i;\n}\n", ""),
        f"""
int main(void)
{{
	for (int i = 0; i < 1000; i++) {{
		unchanged(i);
		{renamed}(i);
		resigned({pick("i", "2, i")});
		moved(i);
		in_renamed_file(i);
		run_left(i);
		run_right(i);
		cloned(i);
		absorbs(i);
		sheds(i);
		sheds_too(i);
		reversed(i);
		branches(i);
		delegates(i);
		{pick("deleted(i);", "")}
	}}
	extra(0);
	return 0;
}}
"""])
    # The link order changes, and with it the numbers by which BOLT tells the two `step`s apart.
    sides = [("left/side.c", namesake("left", "i < 100")),
             ("right/side.c", namesake("right", "i < 700"))]
    return {
        "app.h": HEADER,
        "main.c": main,
        "markers.c": MARKERS + pick("", moved),
        pick("storage.c", "db/backend.c"):
            '#include "app.h"\n' + function("void in_renamed_file(int i)", "i % 125 == 0", 20),
        **dict(pick(sides, sides[::-1])),
    }


OLD, NEW = release(False), release(True)
