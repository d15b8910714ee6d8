"""The coroutine library, and what rekindle yield does to programs that use it."""
import json
import os
import re
import signal
import sys
import unittest
from pathlib import Path

from support import REKINDLE, ROOT, Case, SharedCase, rekindle, run

sys.path.insert(0, str(ROOT / "bench"))
from harness import forced  # noqa: E402

PROGRAMS = Path(__file__).parent / "yield_programs"
MACHINE = ["--miss-time", "100ns", "--switch-time", "4ns"]


def build(folder, source, *flags, compiler="gcc"):
    program = folder / Path(source).stem
    run(compiler, "-O2", "-g", *flags, PROGRAMS / source, *forced.LIBRARY, "-o", program)
    return program


def rewrite(program, *flags):
    """The new program and the report."""
    out = program.with_suffix(".fast")
    return out, json.loads(rekindle("yield", program, "-o", out, "--json", "-", *MACHINE, *flags).stdout)


def vouching(*names):
    return [word for name in names for word in ("--vouch", name)]


def output(*argv):
    return run(*argv, timeout=60).stdout


class Library(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = build(cls.shared, "library.c", "-D__NO_INLINE__")
        cls.fast, _ = rewrite(cls.program, "--policy", "all", *vouching("speak", "speak_in_region", "nest"))

    def test_tasks_run_in_turn_until_the_program_is_rewritten(self):
        self.assertEqual(output(self.program, "batch"), "aAbBcCdD")
        self.assertEqual(output(self.fast, "batch"), "abAcBdCD")

    def test_yields_do_nothing_outside_tasks_and_in_regions(self):
        self.assertEqual(output(self.fast, "outside"), "aAaAbB")
        self.assertEqual(output(self.fast, "region"), "aAbBcC")

    def test_a_loop_inside_a_task_is_part_of_that_task(self):
        self.assertEqual(output(self.program, "nested"), "aAbB!aAbB!")
        self.assertEqual(output(self.fast, "nested"), "aaAbAbB!B!")

    def test_primaries_come_first_and_may_add_tasks(self):
        self.assertEqual(output(self.program, "tasks"), "first2 second1 scavenger0 late1 ")

    def test_each_thread_has_a_scheduler(self):
        self.assertEqual(output(self.fast, "threads").split(), [str(50 * sum(i * i for i in range(1000)))] * 3)

    def test_stacks_have_the_chosen_size_and_a_guard(self):
        for program in self.program, self.fast:
            self.assertEqual(output(program, "fits"), "fits")
            run(program, "overflow", status=-signal.SIGSEGV)

    def test_static_and_position_dependent_programs(self):
        for flags in ["-static"], ["-no-pie", "-fno-pie", "-O0"]:
            fast, _ = rewrite(build(self.dir, "library.c", "-D__NO_INLINE__", *flags), "--policy", "all",
                              "--vouch", "speak")
            self.assertEqual(output(fast, "batch"), "abAcBdCD")

    def test_the_installed_library_is_found_by_pkg_config_and_cmake(self):
        prefix = self.dir / "prefix"
        run("cmake", "--install", Path(REKINDLE).parent, "--prefix", prefix, "--component", "co")
        found = next(prefix.rglob("rekindle-co.pc")).parent
        flags = run("pkg-config", "--cflags", "--libs", "rekindle-co", env={**os.environ, "PKG_CONFIG_PATH": str(found)})
        words = [word.replace("\\ ", " ") for word in re.findall(r"(?:\\ |\S)+", flags.stdout)]
        run("gcc", "-std=c99", "-pedantic-errors", PROGRAMS / "library.c", *words, "-o", self.dir / "app")
        self.assertEqual(output(self.dir / "app", "batch"), "aAbBcCdD")
        (self.dir / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nfind_package(rekindle-co 0.1 REQUIRED)\n"
            f'add_executable(app "{PROGRAMS}/library.c")\ntarget_link_libraries(app rekindle::co)\n')
        run("cmake", "-S", self.dir, "-B", self.dir / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", self.dir / "build")
        self.assertEqual(output(self.dir / "build/app", "batch"), "aAbBcCdD")


class ForcedYields(Case):
    def assert_unchanged(self, *arguments):
        result = forced.force(self.dir, *arguments)
        self.assertTrue(result["same_output"])
        self.assertGreaterEqual(result["yields"], 0.8 * result["loads"])
        self.assertGreater(result["loads"], 50)

    def test_floating_point_and_vector_code_of_a_library(self):
        for compiler in "gcc", "clang-19":
            self.assert_unchanged(compiler, ["-O3", "-march=native"], [ROOT / "bench/yield/images.c"])

    def test_an_interpreter(self):
        statements = output("awk", "-f", ROOT / "examples/shop.awk").splitlines(keepends=True)[:600]
        self.assert_unchanged("gcc", ["-O2"], sorted((ROOT / "examples/tally").glob("*.c")), "".join(statements))

    def test_flags_masks_x87_the_red_zone_and_values_kept_across_calls(self):
        for compiler, level in ("gcc", "-O2"), ("gcc", "-O0"), ("clang-19", "-O2"):
            self.assert_unchanged(compiler, [level], [PROGRAMS / "state.c"])

    def test_a_processor_without_the_widest_registers_of_the_program_still_yields(self):
        forced.force(self.dir, "gcc", ["-O2"], [PROGRAMS / "state.c"])
        # Valgrind's processor has no AVX-512.
        plain, fast, counting = (run("valgrind", "-q", "--tool=none", self.dir / name) for name in ("plain", "forced", "counting"))
        self.assertEqual(fast.stdout, plain.stdout)
        turns, loads = int(fast.stderr.split()[0]), int(counting.stderr.split()[2])
        self.assertGreater(loads, 50)
        self.assertGreaterEqual(turns, 0.8 * loads)


class Safety(Case):
    def check(self, program, expected, *flags):
        fast, report = rewrite(program, "--policy", "all", *flags)
        self.assertEqual(output(fast), output(program))
        reasons = {row["function"]: row["reason"] for row in report["skipped"]}
        own = {"takes_lock": "takes a lock", "uses_wrapper": "takes a lock", "spins": "atomic", "reads_errno": "errno",
               "catches": "catches", "locks_in_loop": "takes a lock"}
        for name, reason in {**own, **expected}.items():
            self.assertIn(reason, reasons[name])
        verdicts = {(row["function"], row["verdict"]) for row in report["candidates"]}
        self.assertLessEqual({("after_lock", "yield"), ("throws", "yield")}, verdicts)
        return fast, verdicts

    def test_hazards_are_skipped_and_reported_even_in_vouched_code(self):
        for compiler, flags in ("g++", []), ("clang++-19", ["-fno-plt"]):
            program = build(self.dir, "hazards.cc", "-std=c++17", *flags, compiler=compiler)
            # The library turns yields off during the calls. Without it, the callees can have none.
            fast, verdicts = self.check(program, {}, "--vouch", "task")
            self.assertIn(("under_lock", "yield"), verdicts)
            self.assertEqual(output(fast, "order"), "interleaved\n")
            held = dict.fromkeys(["under_lock", "under_several", "under_wrapper", "under_spin"], "lock is held")
            self.check(program, {**held, "compare": "call it back", "under_callback": "inside compare"},
                       "--yield-function", "rk_co_yield", *vouching("after_lock", "throws", "takes_lock", "uses_wrapper",
                       "spins", "reads_errno", "catches", "locks_in_loop", "compare", "under_callback", *held))
            self.assertEqual(output(rewrite(program, "--policy", "all")[0], "order"), "in turn\n")


class Scavengers(Case):
    def test_every_kind_of_cycle_gives_way_and_misses_hand_on(self):
        program = build(self.dir, "scavengers.c")
        self.assertEqual(output(program), "0 0 0\n")
        self.assertEqual(output(rewrite(program, "--policy", "all")[0]), "0 0 0\n")
        flags = ["--policy", "all", "--scavenger-interval", "0.3us"]
        self.assertEqual(output(rewrite(program, *flags)[0]), "0 0 0\n")
        fast, _ = rewrite(program, *flags, *vouching("primary", "loop", "loop_in_regions", "recurse", "miss"))
        # One at a time uses up the interval, but those that miss at once all fit in.
        overlaps = [int(number) for number in output(fast).split()]
        self.assertTrue(all(100 <= count <= 340 for count in overlaps), overlaps)
        self.assertEqual(output(fast, "miss"), "999 999 999\n")


class Decisions(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = build(cls.shared, "loads.c", "-no-pie")
        cls.symbols = {name: int(address, 16) for address, _, name in
                       (line.split() for line in output("nm", "--defined-only", cls.program).splitlines())}

    def write(self, name, lines):
        (self.dir / name).write_text("".join(f"{line}\n" for line in lines))
        return ["--profile", self.dir / name]

    def samples(self, event="cpu-clock/period=1000/u", **counts):
        """Each label of the program gets that many samples."""
        places = {label: (label.split("_")[0], count) for label, count in counts.items()}
        return self.write("samples", [f"no_lbr {event}", *(
            f"1 {task}/1 {self.symbols[label] - self.symbols[task]:x} {count}" for label, (task, count) in places.items())])

    def calls(self, task, count):
        return self.write("counts", [f"0 [unknown] 0 1 {task}/1 0 0 {count}"])

    def decide(self, *flags):
        """The candidates by address, once the new program has been seen to work."""
        self.fast, self.report = rewrite(self.program, *flags)
        self.assertEqual(output(self.fast), output(self.program))
        return sorted(self.report["candidates"], key=lambda row: int(row["address"], 16))

    def verdicts(self, *flags):
        return [row["verdict"] for row in self.decide(*flags)]

    def test_a_sample_belongs_to_the_load_before_it(self):
        [load] = self.decide(*self.samples(chain_1=500))
        self.assertEqual((int(load["address"], 16), load["verdict"]), (self.symbols["chain_1"] - 4, "yield"))
        [load] = self.decide(*self.samples(fused_1=500))
        self.assertEqual(int(load["address"], 16), self.symbols["fused"] + 7)

    def test_stray_samples_on_a_fused_branch_do_not_hide_its_load(self):
        [load] = self.decide(*self.samples(fused_0=8, fused_1=1000))
        self.assertEqual((int(load["address"], 16), load["share"]), (self.symbols["fused"] + 7, 1))
        # With this many, the branch was not fused, and what follows it is misprediction.
        [load] = self.decide(*self.samples(fused_0=300, fused_1=1000))
        self.assertAlmostEqual(load["share"], 300 / 1300, 2)

    def test_counts_give_the_time_per_load(self):
        stalls = self.samples(chain_1=800, chain_2=20)
        slow, fast = self.decide(*stalls, *self.calls("chain", 10000))
        self.assertEqual((slow["wait_ns"], slow["miss_likelihood"], slow["verdict"]), (80, 0.8, "yield"))
        self.assertEqual((fast["wait_ns"], fast["verdict"]), (2, "does_not_pay"))
        self.assertEqual(self.verdicts(*stalls, *self.calls("chain", 1000000)), ["does_not_pay"] * 2)
        self.assertEqual(self.report["functions"], 0)

    def test_the_threshold_policy(self):
        profiles = [*self.samples(chain_1=800, chain_2=20), *self.calls("chain", 10000)]
        self.assertEqual(self.verdicts(*profiles, "--policy", "threshold", "--min-miss", "1"), ["yield"] * 2)
        self.assertEqual(self.verdicts(*profiles, "--min-miss", "90"), ["does_not_pay"] * 2)

    def test_only_independent_loads_share_a_yield(self):
        self.assertEqual(self.verdicts(*self.samples(chain_1=500, chain_2=500)), ["yield", "yield"])
        self.assertEqual(self.verdicts(*self.samples(pair_1=500, pair_2=500)), ["yield", "shared"])
        code = output("objdump", "-d", "-j", ".rekindle.text", self.fast)
        self.assertRegex(code, r"(?s)prefetcht0 \(%rsi,%rdi,8\).*imul.*prefetcht0 \(%rsi,%rdx,8\).*jmp +\*")

    def test_a_bucket_is_hidden_with_the_entry_that_it_points_to(self):
        self.assertEqual(self.verdicts(*self.samples(hashed_1=10, hashed_2=1000)), ["yield", "yield"])
        self.assertEqual(self.verdicts(*self.samples(chain_1=10, chain_2=1000)), ["does_not_pay", "yield"])

    def test_streams_and_code_outside_tasks_get_nothing(self):
        self.assertEqual(self.verdicts(*self.samples(stream_1=500, setup_1=500)), ["does_not_pay", "outside_tasks"])
        self.assertEqual(self.verdicts(*self.samples(chain_1=500), "--skip", "chain"), ["unsafe"])

    def test_precise_miss_events_tell_which_stalls_are_misses(self):
        def lines(period, event, label, count):
            return [f"4242 {period} {event}: {self.symbols[label]:x}"] * count

        recording = self.write("script", [
            *lines(1000, "cpu-clock:u", "chain_1", 400), *lines(1000, "cpu-clock:u", "chain_2", 400),
            *lines(50, "mem_load_retired.l3_miss:pp", "chain_1", 100), *lines(1, "page-faults", "chain", 900)])
        first, second = self.decide(*recording, *self.calls("chain", 10000))
        self.assertEqual((first["miss_likelihood"], first["verdict"]), (0, "does_not_pay"))
        self.assertEqual((second["miss_likelihood"], second["wait_ns"], second["verdict"]), (0.5, 40, "yield"))

    def test_the_output_does_not_depend_on_threads(self):
        flags = ["--policy", "all", "--scavenger-interval", "200ns"]
        self.assertEqual(*(rewrite(self.program, *flags, "-j", jobs)[0].read_bytes() for jobs in (1, 3)))

    def test_mistakes_get_one_clear_message_and_no_file(self):
        out, profile = self.dir / "out", self.samples(chain_1=500)
        plain, bare = build(self.dir, "own_scheduler.c"), build(self.dir, "library.c", "-static", "-g0")
        for argv, status, message in [
            ([self.program], 2, "--profile FILE is required"),
            ([self.program, *profile, "--scavenger-interval", "200"], 2, "with its unit"),
            ([self.program, *profile, "--policy", "best"], 2, "model, threshold or all"),
            ([self.program, *profile, "--verify"], 2, "needs a command"),
            ([self.program, *profile, "--json", self.program], 2, "would be overwritten"),
            ([self.program, *profile, "--verify", "--", "true"], 1, "never ran"),
            ([self.program, *profile, "--yield-function", "absent"], 1, "has no function absent"),
            ([self.program, *profile, "--vouch", "absent"], 1, "no function absent to vouch for"),
            ([self.program, *self.calls("chain", 5)], 1, "no profile has samples"),
            ([self.program, *self.write("faults", ["no_lbr page-faults", "1 main 0 5"])], 1, "page-faults"),
            ([self.program, *self.write("other", ["no_lbr", "1 stranger 0 5"])], 1, "other"),
            ([plain, "--policy", "all"], 1, "no tasks to switch between"),
            ([bare, "--policy", "all"], 1, "build it with -g"),
            ([rewrite(self.program, *profile)[0], *profile], 1, "already"),
        ]:
            done = rekindle("yield", "-o", out, *argv, status=status)
            self.assertIn(message, done.stderr)
            self.assertEqual(len(done.stderr.splitlines()), 1)
            self.assertFalse(out.exists())


class OwnScheduler(SharedCase):
    FLAGS = ["--policy", "all", "--yield-function", "next_task", "--vouch", "work"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = build(cls.shared, "own_scheduler.c")

    def test_inserted_code_calls_the_programs_function(self):
        fast, _ = rewrite(self.program, *self.FLAGS)
        sums, switches = output(fast, "order").splitlines()
        self.assertEqual([sums, "0 switches"], output(self.program, "order").splitlines())
        self.assertGreaterEqual(int(switches.split()[0]), 40)

    def test_wide_registers_are_saved_only_where_the_processor_has_them(self):
        program = build(self.dir, "widths.c")
        fast, _ = rewrite(program, "--policy", "all", "--yield-function", "spoil", *vouching("weigh", "sum_512", "sum_256"))
        # valgrind's processor has no AVX-512.
        for machine in [], ["valgrind", "-q", "--tool=none"]:
            done = run(*machine, fast)
            self.assertEqual((done.stdout, done.stderr), (output(*machine, program), "yielded\n"))

    def test_nothing_yields_unless_it_is_vouched_for(self):
        _, report = rewrite(self.program, *self.FLAGS[:-2])
        self.assertEqual(report["yields"], 0)
        self.assertIn("--vouch", next(row["reason"] for row in report["candidates"] if row["function"] == "work"))

    def test_verify_keeps_what_pays_and_drops_what_does_not(self):
        for mode, pays in ("faster", True), ("slower", False):
            _, report = rewrite(self.program, *self.FLAGS, "--rounds", "3", "--verify", "--", self.program, mode)
            loads = [row for row in report["candidates"] if row["function"] == "work"]
            self.assertEqual(any(load["verdict"] == "yield" for load in loads), pays)
            lines = Path(loads[-1]["file"]).read_text().splitlines()
            self.assertIn("x * 1.5 + real", lines[loads[-1]["line"] - 1])

    def test_verify_refuses_changed_results(self):
        done = rekindle("yield", self.program, "-o", self.dir / "out", *self.FLAGS, "--verify", "--", self.program,
                        "order", status=1)
        self.assertIn("prints something else", done.stderr)


class Examples(Case):
    def test_each_agrees_with_its_twin_and_with_itself_rewritten(self):
        for name in "chase", "search", "join", "tree":
            program = build(self.dir, ROOT / f"examples/yield/{name}.c")
            expected = output(program, "0.1", "3000")
            self.assertEqual(output(program, "0.1", "3000", "hand"), expected)
            fast, report = rewrite(program, "--policy", "all")
            self.assertEqual(output(fast, "0.1", "3000"), expected)
            self.assertEqual(({row["verdict"] for row in report["candidates"]}, report["shared"]), ({"yield"}, []))

    def test_from_a_recording_to_a_program_that_paces_itself(self):
        program = build(self.dir, ROOT / "examples/yield/chase.c")
        words = ["4", "100000"]
        expected = rekindle("record", "--mode", "samples", "-o", self.dir / "stalls", "--", program, *words).stdout
        fast, report = rewrite(program, "--profile", self.dir / "stalls")
        self.assertEqual({row["function"] for row in report["candidates"] if row["verdict"] == "yield"}, {"walk"})
        self.assertEqual(output(fast, *words), expected)


if __name__ == "__main__":
    unittest.main()
