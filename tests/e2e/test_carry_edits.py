"""Each kind of edit between two releases, and the counts that must come through it."""
import json
import unittest

import edits
from support import (EVERY_EDGE, Release, SharedCase, calls_from, carry_flags, read_fdata,
                     records_from, rekindle)


class Carried(SharedCase):
    compiler, flags, sources = "gcc", ["-O2", "-g"], True
    old_files, new_files = edits.OLD, edits.NEW
    old_kind = new_kind = Release

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        old = cls.old_kind(cls.shared / "old", cls.old_files, cls.compiler, [*cls.flags, "-I."])
        cls.new = cls.new_kind(cls.shared / "new", cls.new_files, cls.compiler, [*cls.flags, "-I."])
        cls.output = cls.shared / "carried.fdata"
        cls.summary = json.loads(rekindle(
            "carry", old.profile(flags=EVERY_EDGE), *carry_flags(old, cls.new, cls.sources),
            "-o", cls.output, "--json", "-").stdout)
        cls.carried = read_fdata(cls.output)
        cls.fresh = read_fdata(cls.new.profile(flags=EVERY_EDGE))

    def assert_exact(self, function, **calls):
        """Its calls are as given, and all its records are those of a fresh profile."""
        self.assertEqual(calls_from(self.carried, function), calls)
        self.assertEqual(records_from(self.carried, function), records_from(self.fresh, function))

    def matched_by(self, method):
        return self.summary["methods"][method]["functions"]


class AnyEvidence:
    """What names and code are enough for."""

    def test_unchanged_function(self):
        self.assert_exact("unchanged", hit=334, miss=666)

    def test_rename(self):
        self.assert_exact("count_ballots", hit=250, miss=750)
        self.assertEqual(calls_from(self.carried, "main")["count_ballots"], 1000)

    def test_changed_signature(self):
        self.assert_exact("resigned", hit=200, miss=800)

    def test_function_moved_to_another_file(self):
        self.assert_exact("moved", hit=125, miss=875)

    def test_renamed_file(self):
        self.assert_exact("in_renamed_file", hit=8, miss=992)

    def test_two_static_functions_of_one_name(self):
        hits = {source: count for (source, _, target, _), count in self.carried.items()
                if source.startswith("step") and target == "hit"}
        steps = {source: target for source, _, target, _ in self.carried
                 if source.startswith("run_") and target.startswith("step")}
        self.assertEqual(hits, {steps["run_left"]: 100, steps["run_right"]: 700})
        self.assert_exact("step", hit=800, miss=1200)

    def test_changed_clone_suffix(self):
        self.assert_exact("cloned", hit=100, miss=900)
        self.assertEqual(self.matched_by("clone"), 1)

    def test_reversed_condition(self):
        self.assert_exact("reversed", hit=25, miss=975)

    def test_new_branch_is_bounded_and_leaves_the_rest_alone(self):
        calls = calls_from(self.carried, "branches")
        # The old build called it once, which bounds the guess.
        self.assertLessEqual(calls.pop("extra", 0), 3)
        self.assertEqual(calls, {"hit": 20, "miss": 980})

    def test_new_callee_gets_its_callers_count(self):
        self.assert_exact("delegates", hit=10, newcomer=10, miss=990)
        self.assert_exact("newcomer", rare=10)

    def test_deleted_function_is_the_costliest_loss(self):
        loss = self.summary["losses"][0]
        self.assertEqual((loss["name"], loss["method"]), ("deleted", "unmatched"))
        self.assertEqual(loss["lost_percent"], loss["weight_percent"])
        self.assertNotIn("deleted", self.output.read_text())
        self.assertEqual(records_from(self.carried, "main"), records_from(self.fresh, "main"))

    def test_shares_add_up_and_name_the_evidence(self):
        shares = self.summary["evidence_percent"]
        self.assertAlmostEqual(sum(shares.values()), self.summary["carried_percent"])
        self.assertAlmostEqual(self.summary["carried_percent"] + self.summary["lost_percent"], 100)
        self.assertGreater(shares[self.evidence], 70)
        kinds = ["source", "debug_info", "code"]
        for stronger in kinds[:kinds.index(self.evidence)]:
            self.assertEqual(shares[stronger], 0)

    def test_bolt_finds_nothing_stale(self):
        self.assert_bolt_accepts(self.new.binary, self.output)


class DebugEvidence(AnyEvidence):
    """What takes inline stacks."""

    def test_inlined_only_in_the_new_build(self):
        self.assert_exact("absorbs", hit=50, miss=950)

    def test_inlined_only_in_the_old_build(self):
        self.assert_exact("was_inlined", hit=40 + 200, miss=960 + 800)
        self.assert_exact("sheds", was_inlined=1000)
        self.assert_exact("sheds_too", was_inlined=1000)


class Gcc(DebugEvidence, Carried):
    evidence = "source"


class Clang(DebugEvidence, Carried):
    compiler, evidence = "clang-19", "source"


class Dwarf4WithoutPie(DebugEvidence, Carried):
    flags, evidence = ["-O1", "-gdwarf-4", "-fno-pie", "-no-pie"], "source"


class WithoutSources(DebugEvidence, Carried):
    sources, evidence = False, "debug_info"


class WithoutDebugInformation(AnyEvidence, Carried):
    flags, sources, evidence = ["-O2"], False, "code"


class DerivedEdges(SharedCase):
    def test_recorded_calls_outweigh_an_edge_that_bolt_derived_wrongly(self):
        old = Release(self.dir, edits.OLD, flags=["-O2", "-g", "-I."])
        rekindle("carry", old.profile(), *carry_flags(old, old), "-o", self.dir / "out")
        self.assertEqual(calls_from(read_fdata(self.dir / "out"), "unchanged"),
                         {"hit": 334, "miss": 666})


class CaughtInALoop(SharedCase):
    def test_exceptions_do_not_leave_through_the_loops_exit(self):
        source = """
            volatile int sink;
            extern "C" void risky(int i) { if (i % 10 == 0) throw i; }
            extern "C" void caught() { sink++; }
            extern "C" void done() { sink--; }
            int main() {
                for (int i = 0; i < 1000; i++)
                    try { risky(i); } catch (int) { caught(); }
                done();
            }"""
        old = Release(self.dir, {"a.cc": source}, "g++", ["-O0", "-g"])
        rekindle("carry", old.profile(), *carry_flags(old, old), "-o", self.dir / "out")
        carried = read_fdata(self.dir / "out")
        calls = calls_from(carried, "main")
        self.assertEqual((calls["risky"], calls["caught"], calls["done"]), (1000, 100, 1))
        self.assertEqual(carried["[unknown]", 0, "main", 0], 1)


def cxx_release(space, parameter):
    return {
        "app.h": 'extern "C" {\n' + edits.HEADER + "}\n",
        "markers.cc": edits.MARKERS,
        "main.cc": "".join([
            f'#include "app.h"\nnamespace {space} {{',
            edits.function("KEEP void route(int i)", "i % 4 == 0", 31),
            "}\nstruct Table {\n\tvoid put(", parameter, ");\n\tvoid put(char);\n};",
            edits.function(f"KEEP void Table::put({parameter} i)", "i % 5 == 0", 32),
            edits.function("KEEP void Table::put(char i)", "i == 1", 33),
            edits.function("template <int N> KEEP void below(int i)", "i < N", 34),
            f"""
int main()
{{
	Table table;
	for (int i = 0; i < 1000; i++) {{
		{space}::route(i);
		table.put(({parameter})i);
		table.put((char)(i & 1));
		below<300>(i);
		below<900>(i);
	}}
}}
"""])}


class Gxx(Carried):
    compiler = "g++"
    old_files, new_files = cxx_release("v1", "int"), cxx_release("net", "long")

    def test_changed_namespace(self):
        self.assert_exact("_ZN3net5routeEi", hit=250, miss=750)

    def test_changed_signature_beside_an_overload(self):
        self.assert_exact("_ZN5Table3putEl", hit=200, miss=800)
        self.assert_exact("_ZN5Table3putEc", hit=500, miss=500)
        self.assertEqual(self.matched_by("signature"), 1)

    def test_instances_of_one_template_keep_their_own_counts(self):
        self.assert_exact("_Z5belowILi300EEvi", hit=300, miss=700)
        self.assert_exact("_Z5belowILi900EEvi", hit=900, miss=100)

    def test_bolt_finds_nothing_stale(self):
        self.assert_bolt_accepts(self.new.binary, self.output)


class Clangxx(Gxx):
    compiler = "clang++-19"


if __name__ == "__main__":
    unittest.main()
