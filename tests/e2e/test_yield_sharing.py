"""Tasks with and without shared state: rekindle yield interleaves what it can, and changes no result."""
import os
import random
import unittest

from support import Case, run
from test_yield import build, output, rewrite, vouching

PRELUDE = r"""
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <rekindle/co.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
typedef unsigned long word;
enum { NODES = 64, CALLS = 48 };
struct node { struct node *next; word value, hits, spare; };
struct job { struct node *first, *nodes; word *out, *log, *cursor, total; struct { word a, b; } *pairs; };
struct node pool[NODES];
word table[NODES], results[CALLS], bins[4], total, last, *volatile alias = &bins[1];
double real;
__thread char key[32];
__thread word depth;
char line[64];
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
volatile int closed, spin;

APART word chase(const struct node *node, word steps)
{
	word sum = 0;
	for (steps = steps % 7 + 1; steps--; node = node->next)
		sum += node->value;
	return sum;
}
APART word descend(const struct node *node, word n) { return n ? descend(node->next, n - 1) * 3 + node->value : 1; }
APART void put(word *to, word value) { *to = value; }
APART void add_up(word *to, const struct node *node) { for (int k = 0; k < 5; k++, node = node->next) *to = *to * 3 + node->value; }
APART void bump(word n) { if (n) { bump(n - 1); total = total * 3 + n; } }
APART int acquire(void) { pthread_mutex_lock(&mutex); if (closed) { pthread_mutex_unlock(&mutex); return 0; } return 1; }
APART word note(word v) { return last = last * 5 + v; }
word (*volatile hook)(word) = note;

APART void run(int number, void (*task)(size_t, void *))
{
	struct job job = {pool, pool, calloc(CALLS, 8), calloc(CALLS * 8, 8), 0, 0, calloc(CALLS, 16)};
	job.cursor = job.log;
	for (word n = 0; n < NODES; n++)
		pool[n] = (struct node){&pool[(n * 5 + 3) % NODES], table[n] = n * n + 1, 0, 0};
	memset(results, 0, sizeof(results));
	memset(bins, 0, sizeof(bins));
	total = last = depth = real = errno = 0;
	srand(1);
	printf("%d:", number);
	rk_co_for_each(CALLS, task, &job, 5);
	word hash = 0;
	for (word n = 0; n < CALLS; n++)
		hash = hash * 31 + job.out[n] + 3 * results[n] + 5 * job.log[n] + 7 * pool[n].hits + 11 * bins[n % 4] +
		       13 * job.pairs[n].a + job.pairs[n].b;
	printf(" %lx %lx %lx %lx %a\n", hash, total, last, job.total, real);
}
"""
# Each statement works on `v`. In all of them, @ stands for a walk through memory that nothing writes.
WALKS = ["chase(job->first, v)", "chase(&job->nodes[i % NODES], v)", "descend(job->first, v % 5)", "table[v % NODES]"]
PRIVATE = [
    "v += @;",
    "v = v * 3 ^ @;",
    "if (v & 1) v += @;",
    "word own[8] = {0}; own[v % 8] = @; v += own[i % 8];",
    "word own; put(&own, @); v += own;",
    'char text[32]; snprintf(text, sizeof(text), "%lu", v); v += @; v += strtoul(text, 0, 10) + strlen(text);',
    "word *own = malloc(64); own[v % 8] = i; word at = v % 8; v += @; v += own[at]; free(own);",
    "job->pairs[i].a = v; v += @; job->pairs[i].b = v + job->pairs[i].a;",
    "put(&results[i], v); v += @; v += results[i];",
]
SHARED = [
    "word old = total; v += @; total = old * 3 + v;",
    "v += @; total = total * 31 + v;",
    "v += @; last = v;",
    "last = i; v += @; v += *(volatile word *)&last;",
    "v += @; real += 1.0 / (v + 1);",
    "v += @; job->total = job->total * 3 + v;",
    "add_up(&job->total, job->first); v += job->total;",
    "v += @; *job->cursor++ = v;",
    "v += @; bins[v % 4] = bins[v % 4] * 3 + i;",
    "v += bins[1]; v += @; *alias = v;",
    "v += *alias; v += @; bins[1] = v;",
    "v += @; v += i ? job->out[i - 1] : 0;",
    "v += @; v += job->out[i / 2];",
    "v += @; results[i] = v + (i ? results[i - 1] : 0);",
    "v += @; results[i] = v + (i >= 11 ? results[i - 11] : 0);",
    "v += @; results[i / 2] = v;",
    "v += @; job->log[i] += v; job->log[i + 1] = v;",
    "v += @; job->nodes[i].value = v;",
    "v += @; v += job->first->next->value; job->nodes[i].value = v;",
    "v += @; pool[i].value = v; v += chase(job->first, 6);",
    "v += @; job->first->next->hits = v;",
    "word *two[2] = {&v, &total}; put(two[i % 2], i); v += @; v += total;",
    "word *box = malloc(8); put(box, (word)&last); *(word *)*box = i; v += @; v += *(word *)*box; free(box);",
    'errno = 0; strtol(i % 2 ? "99999999999999999999" : "1", 0, 10); v += @; v += *(volatile int *)&errno;',
    'snprintf(key, sizeof(key), "%lu", i); v += @; v += atol(key);',
    "depth++; v += @; v += *(volatile word *)&depth; depth--;",
    'sprintf(line, "%lu %lu", i, v); v += atol(strtok(line, " ")); v += @; v += atol(strtok(0, " "));',
    "v += @; v += rand();",
    'v += @; printf(" %lu", v % 10);',
    "if (acquire()) { v += @; pthread_mutex_unlock(&mutex); }",
    "while (__sync_lock_test_and_set(&spin, 1)) {} v += @; __sync_lock_release(&spin);",
    "v += @; v += __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);",
    "v += @; rk_co_no_yield_begin(); last = last * 3 + v; rk_co_no_yield_end();",
    "v += @; bump(v % 4);",
    "v += @; v += hook(v);",
    "v += @; memcpy(line, &v, 4 + i % 4); v += @; v += line[0];",
    "volatile double x = 2.5; fesetround(i % 2 ? FE_UPWARD : FE_DOWNWARD); v += @; x /= 3; "
    "v += x > 0.8333333333333333; fesetround(FE_TONEAREST);",
]
BUILDS = [("gcc", "-O2"), ("clang-19", "-O2"), ("gcc", "-O0"), ("gcc", "-O3", "-no-pie", "-fno-pie", "-fno-plt")]


def generate(rng):
    """A program, and by task whether it shares state. Each shared statement comes up once, and some in pairs."""
    groups = [[] for _ in range(12)] + [[one] for one in SHARED] + [rng.sample(SHARED, 2) for _ in range(6)]
    lines = [PRELUDE]
    for number, shared in enumerate(groups):
        statements = shared + rng.sample(PRIVATE, rng.randint(0 if shared else 1, 3))
        rng.shuffle(statements)
        lines.append(f"void task{number}(size_t i, void *context)\n{{ struct job *job = context; word v = i * 11;")
        for statement in statements:
            first, *rest = statement.split("@")
            lines.append("{ " + first + "".join(rng.choice(WALKS) + part for part in rest) + " }")
        lines.append("job->out[i] = v; }")
    lines += ["int main(void) {", *(f"run({number}, task{number});" for number in range(len(groups))), "}\n"]
    return "\n".join(lines), {f"task{number}": bool(shared) for number, shared in enumerate(groups)}


class Generated(Case):
    def test_no_result_changes(self):
        for seed, (compiler, *flags) in enumerate(BUILDS, int(os.environ.get("REKINDLE_SEED", "1"))):
            text, shares = generate(random.Random(seed))
            (self.dir / "tasks.c").write_text(text)
            program = build(self.dir, self.dir / "tasks.c", "-w", "-Wl,--no-as-needed", "-lm", *flags, compiler=compiler)
            expected = output(program).splitlines()
            fast, report = rewrite(program, "--policy", "all")
            self.assertEqual(output(fast).splitlines(), expected, (seed, compiler, flags))
            hindered = {row["task"]: row["reason"] for row in report["shared"] if shares.get(row["task"]) is False}
            # Without optimization, an array on the stack cannot be told from the variables beside it.
            if "-O0" not in flags:
                self.assertEqual(hindered, {}, (seed, compiler, flags))
            self.assertIn(("chase", "yield"), {(row["function"], row["verdict"]) for row in report["candidates"]})

    def test_the_tasks_would_go_wrong_if_they_all_interleaved(self):
        text, shares = generate(random.Random(1))
        # Those with a lock would hang instead.
        (self.dir / "tasks.c").write_text(text.replace("if (acquire())", "if (0)").replace('strtok(0, " ")', "line"))
        program = build(self.dir, self.dir / "tasks.c", "-w", "-Wl,--no-as-needed", "-lm")
        fast, _ = rewrite(program, "--policy", "all", *vouching(*shares))
        changed = [a != b for a, b in zip(output(fast).splitlines(), output(program).splitlines(), strict=True)]
        self.assertFalse(any(changed[:12]))
        self.assertGreater(sum(changed), 0.7 * sum(shares.values()))


class Arrays(Case):
    def test_results_that_a_second_pointer_reaches_are_not_interleaved(self):
        for compiler, *flags in BUILDS[:2] + BUILDS[3:]:
            program = build(self.dir, "arrays.c", *flags, compiler=compiler)
            fast, _ = rewrite(program, "--policy", "all", "--vouch", "watch")
            done = run(fast)
            self.assertEqual(done.stdout, output(program))
            self.assertEqual(done.stderr.split(), ["apart", "in-place", "captured-apart", "global-apart"])


class Turns(Case):
    def rewrite(self, *flags):
        self.program = build(self.dir, "turns.c")
        self.fast, report = rewrite(self.program, "--policy", "all", *flags)
        return {row["task"]: row for row in report["shared"]}

    def switches(self, mode):
        """Whether tasks took turns, once the result has been seen to be the same."""
        before, after = run(self.program, mode, timeout=60), run(self.fast, mode, timeout=60)
        self.assertEqual((after.stdout, before.stderr), (before.stdout, "in turn\n"))
        return after.stderr == "interleaved\n"

    def test_a_task_yields_up_to_its_first_shared_state_and_the_report_names_the_line(self):
        shared = self.rewrite("--vouch", "watch")
        self.assertTrue(self.switches("fold"))
        self.assertFalse(self.switches("tokens"))
        self.assertFalse(self.switches("stop"))
        with open(shared["fold"]["file"], encoding="utf-8") as source:
            lines = source.readlines()
        for task, waits, words in ("fold", True, "hash"), ("tokens", False, "strtok"), ("stop", False, "exit"):
            row = shared[task]
            self.assertEqual(row["waits"], waits)
            self.assertIn(words, lines[row["line"] - 1])
            self.assertRegex(row["reason"], f"^turns.c:{row['line']} .*{words}")

    def test_the_user_can_vouch_for_a_library_function(self):
        self.assertNotIn("tokens", self.rewrite(*vouching("watch", "strtok")))
        self.assertTrue(self.switches("tokens"))

    def test_added_tasks_interleave_only_if_their_contexts_lie_apart(self):
        self.rewrite("--vouch", "watch")
        self.assertTrue(self.switches("apart"))
        self.assertFalse(self.switches("same"))
        self.assertFalse(self.switches("overlapping"))

    def test_added_tasks_that_share_state_switch_only_where_they_ask_to(self):
        self.assertFalse(self.rewrite()["converse"]["waits"])
        self.assertEqual(output(self.fast, "converse"), "aAbBaAbB")
        self.assertEqual(output(self.program, "converse"), "aAbBaAbB")


if __name__ == "__main__":
    unittest.main()
