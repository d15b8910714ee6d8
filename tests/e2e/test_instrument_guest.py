"""An instrumented program keeps its memory, its descriptors, its file and its return addresses, and loses no counts."""
import os
import resource
import subprocess
import unittest
import zipfile

from support import rekindle, run
from test_instrument import Instrumented

COMMON = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#define APART __attribute__((noipa))
static volatile long sink;
APART static void tick(long n) { sink += n; }
APART static void ticks(long n) { for (; n; n--) if (n % 3) tick(n); else sink--; }
"""
MODES = ["--edges"], ["--paths"], ["--values"], ["--paths", "--sample", "3"]


class Guest(Instrumented):
    def build(self, text, *flags, name="app"):
        (self.dir / f"{name}.c").write_text(COMMON + text)
        run("gcc", "-O2", "-g", "-w", "-pthread", *flags, f"{name}.c", "-o", name, cwd=self.dir)
        return self.dir / name

    def library(self, text, *flags, name="libpart.so"):
        return self.build(text, "-shared", "-fPIC", *flags, name=name)


class Memory(Guest):
    def test_a_thread_takes_little_address_space(self):
        binary = self.build("""
            static pthread_barrier_t all;
            static void *work(void *unused) { ticks(9); pthread_barrier_wait(&all); return 0; }
            int main(void) {
                pthread_t threads[50];
                pthread_attr_t small;
                pthread_attr_init(&small);
                pthread_attr_setstacksize(&small, 1 << 16);
                pthread_barrier_init(&all, 0, 50);
                for (int i = 0; i < 50; i++) if (pthread_create(threads + i, &small, work, 0)) return 1;
                for (int i = 0; i < 50; i++) pthread_join(threads[i], 0);
            }""")
        for mode in MODES:
            run(self.instrument(binary, *mode)[0], cwd=self.dir, env={"REKINDLE_PROFILE": f"{len(mode)}{mode[0]}"},
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (40 << 20, 40 << 20)))
        self.assertEqual(self.calls(binary, "ticks", [self.dir / "1--paths"]), {"tick": 300})

    def test_paths_are_exact_in_deep_recursion_and_on_many_stacks(self):
        binary = self.build("""
            static ucontext_t contexts[9];
            APART static void left(void) { sink++; }
            APART static void right(void) { sink--; }
            APART static void down(int task, int n) {
                if (n % 3) left(); else right();
                if (n) down(task, n - 1); else swapcontext(contexts + task, contexts + 8);
                if ((n + task) % 5) tick(n); else ticks(2);
                sink++;
            }
            int main(void) {
                char *stacks = malloc(8 << 20);
                for (int t = 0; t < 8; t++) {
                    getcontext(contexts + t);
                    contexts[t].uc_stack = (stack_t){stacks + (t << 20), 0, 1 << 20};
                    contexts[t].uc_link = contexts + 8;
                    makecontext(contexts + t, (void (*)(void))down, 2, t, 9000 + t);
                }
                for (int t = 0; t < 16; t++) swapcontext(contexts + 8, contexts + t % 8);
            }""")
        self.count(self.instrument(binary, "--paths")[0])
        levels = [(task, n) for task in range(8) for n in range(9001 + task)]
        self.assertEqual(self.calls(binary, "down"), {
            "left": sum(n % 3 != 0 for _, n in levels), "right": sum(n % 3 == 0 for _, n in levels),
            "tick": sum((n + t) % 5 != 0 for t, n in levels), "ticks": sum((n + t) % 5 == 0 for t, n in levels),
            "swapcontext@PLT": 8})


class Libraries(Guest):
    PART = """
        APART static long pick(long n, void (*back)(long)) { if (n & 1) tick(n); back(n); if (n & 2) ticks(1); return sink; }
        long part(long n, void (*back)(long)) { return n % 7 ? pick(n, back) : 0; }"""

    def test_many_load_from_threads_of_their_own_and_call_each_other(self):
        # Among 80, some two share a slot.
        library = self.library(self.PART)
        binary = self.build("""
            static long (*parts[80])(long, void (*)(long));
            static void *load(void *n) {
                char name[20];
                sprintf(name, "./lib%ld.so", (long)n);
                parts[(long)n] = dlsym(dlopen(name, RTLD_NOW), "part");
                return 0;
            }
            static void next(long n) { if (n / 7 < 79) parts[n / 7 + 1](n + 7, next); }
            static void *use(void *unused) { for (int i = 0; i < 100; i++) parts[0](3, next); return 0; }
            int main(void) {
                pthread_t thread;
                for (long n = 0; n < 80; n++) pthread_create(&thread, 0, load, (void *)n), pthread_join(thread, 0);
                pthread_create(&thread, 0, use, 0);
                use(0);
                pthread_join(thread, 0);
            }""")
        for n in range(80):
            (self.dir / f"plain{n}").symlink_to(library)
            self.instrument(self.dir / f"plain{n}", *MODES[n % 3], name=f"lib{n}.so")
        for program in binary, self.instrument(binary, "--edges")[0]:
            self.count(program, pattern="run.rkc")
            for n in range(80):
                if n % 3 != 2:
                    self.assertEqual(self.calls(library, "part", [self.dir / f"run.rkc.plain{n}"]), {"pick": 200})

    def test_every_mode_counts_as_in_a_program(self):
        main = "long part(long, void (*)(long)); int main(void) { for (long n = 0; n < 7000; n++) part(n, tick); }"
        library = self.library(self.PART)
        binary = self.build(main, "-Wl,--no-as-needed,-rpath,$ORIGIN/made", "-L.", "-lpart")
        (self.dir / "made").mkdir()
        for mode in MODES:
            self.instrument(library, *mode, name="made/libpart.so")
            self.count(binary)
            if mode == ["--values"]:
                self.assertRegex(rekindle("show", *self.files, "--binary", library, "--function", "pick").stdout, "6,?000")
            else:
                self.assertAlmostEqual(self.calls(library, "pick")["tick"], 3000, delta=500 if "--sample" in mode else 0)

    def test_loading_again_and_again_takes_no_more_memory(self):
        library = self.library(self.PART)
        self.instrument(library, "--edges", name="libmade.so")
        binary = self.build("""
            int main(void) {
                for (int i = 0; i < 300; i++) {
                    void *library = dlopen("./libmade.so", RTLD_NOW);
                    ((long (*)(long, void (*)(long)))dlsym(library, "part"))(1, tick);
                    dlclose(library);
                }
                return system("test $(wc -l </proc/$PPID/maps) -lt 100") != 0;
            }""")
        self.count(binary)
        self.assertEqual(self.calls(library, "part"), {"pick": 300})


class CountFiles(Guest):
    def test_children_of_any_kind_of_fork_count_apart(self):
        binary = self.build("""
            static char stack[1 << 16];
            static int child(void *unused) { ticks(30); _exit(0); }
            int main(void) {
                if (!_Fork() || !syscall(SYS_fork)) child(0);
                clone(child, stack + sizeof(stack), SIGCHLD, 0);
                while (wait(0) > 0);
                child(0);
            }""")
        self.count(self.instrument(binary, "--edges")[0])
        self.assertEqual([self.calls(binary, "ticks", [file]) for file in self.files], [{"tick": 20}] * 4)

    def test_programs_that_share_a_name_keep_their_counts(self):
        outer = self.build("""
            static void *work(void *unused) { ticks(30); return 0; }
            int main(void) {
                pthread_t thread;
                ticks(3);
                system("./inner.inst");
                pthread_create(&thread, 0, work, 0);
                pthread_join(thread, 0);
                execl("./last.inst", "last", NULL);
            }""")
        inner, last = (self.build(f"int main(void) {{ ticks({n}); }}", name=name) for name, n in (("inner", 6), ("last", 9)))
        for binary in inner, last:
            self.instrument(binary, "--edges", name=f"{binary.name}.inst")
        self.count(self.instrument(outer, "--edges")[0], pattern="run.rkc")
        self.assertEqual([file.name for file in self.files], ["run.rkc", "run.rkc.old1", "run.rkc.old2"])
        self.assertEqual([self.calls(binary, "ticks", [file])["tick"] for binary, file in zip((last, outer, inner), self.files)],
                         [6, 22, 4])

    def test_no_complaint_reaches_the_programs_own_descriptor(self):
        self.instrument(self.library("int part(void) { ticks(3); }"), "--edges", name="libmade.so")
        binary = self.build("""
            int main(void) {
                close(2);
                open("data", O_WRONLY | O_CREAT | O_TRUNC, 0644);
                ((int (*)(void))dlsym(dlopen("./libmade.so", RTLD_NOW), "part"))();
                return write(2, "mine", 4) != 4;
            }""")
        nowhere = {"REKINDLE_PROFILE": "no/such"}
        run(binary, cwd=self.dir, env=nowhere)
        self.assertEqual((self.dir / "data").read_text(), "mine")
        self.assertIn("no such directory", run(binary, cwd=self.dir, env={**nowhere, "LD_PRELOAD": "./libmade.so"}).stderr)
        reader, writer = os.pipe()
        os.close(reader)
        subprocess.run([self.instrument(binary, "--edges")[0]], cwd=self.dir, env=nowhere, stderr=writer, check=True)
        os.close(writer)
        self.assertEqual((self.dir / "data").read_text(), "mine")

    def test_the_file_says_when_counts_could_not_be_saved(self):
        binary = self.build("""
            static void *work(void *unused) { ticks(30); return 0; }
            int main(void) {
                pthread_t thread;
                dup2(open("data", O_WRONLY | O_CREAT, 0644), 2);
                while (dup(2) >= 0);
                pthread_create(&thread, 0, work, 0);
                pthread_join(thread, 0);
            }""")
        run(self.instrument(binary, "--edges")[0], cwd=self.dir, env={"REKINDLE_PROFILE": "counts"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
        self.assertEqual((self.dir / "data").read_text(), "")
        self.assertIn("could not save", rekindle("show", self.dir / "counts", "--binary", binary).stderr)

    def test_counting_goes_on_after_rights_are_given_up(self):
        # Whoever runs the test, the move of the folder puts the file out of reach.
        binary = self.build("""
            static void *work(void *unused) { ticks(30); return 0; }
            int main(void) {
                pthread_t thread;
                close_range(3, ~0, 0);
                if (setuid(getuid()) || rename("here", "gone")) return 1;
                fork(), fork();
                pthread_create(&thread, 0, work, 0);
                pthread_join(thread, 0);
                while (wait(0) > 0);
            }""")
        (self.dir / "here").mkdir()
        self.count(self.instrument(binary, "--edges")[0], pattern="here/%p")
        self.assertEqual(self.calls(binary, "ticks", list((self.dir / "gone").iterdir())), {"tick": 80})

    def test_every_reader_tells_of_counts_that_were_not_saved(self):
        binary = self.build("""
            static void *work(void *unused) { ticks(30); return 0; }
            int main(void) {
                pthread_t thread;
                ticks(30);
                if (rename("here", "gone")) return 1;
                pthread_create(&thread, 0, work, 0);
                pthread_join(thread, 0);
            }""")
        (self.dir / "here").mkdir()
        run(self.instrument(binary, "--edges")[0], cwd=self.dir, env={"REKINDLE_PROFILE": "here/counts"})
        out = "-o", "out"
        for command, *words in (("show",), ("convert", *out), ("merge", *out), ("pack", *out), ("overlap", "gone/counts"),
                                ("carry", "--old", binary, "--new", binary, *out)):
            named = () if command == "carry" else ("--binary", binary)
            self.assertIn("lacks counts", rekindle(command, "gone/counts", *words, *named, cwd=self.dir).stderr)

    def test_an_appended_archive_still_opens(self):
        binary = self.build("int main(void) { ticks(3); }")
        with zipfile.ZipFile(binary, "a") as archive:
            archive.writestr("big", os.urandom(100000))
        program, _ = self.instrument(binary, "--edges")
        self.count(program)
        self.assertEqual(zipfile.ZipFile(program).read("big"), zipfile.ZipFile(binary).read("big"))


class ReturnAddresses(Guest):
    BUILDS = ["-fpie", "-pie"], ["-fno-pie", "-no-pie"], ["-O0"], ["-static"]
    # Each prints 1 if it is called from where it should be.
    GUARDS = """
        extern char etext[];
        APART static int in_text(void *address) { return (char *)address < etext; }
        APART static int passes(void) { return in_text(__builtin_return_address(0)); }
        APART static int forwards(void) { return passes(); }
        APART static void *gives(void) { return __builtin_return_address(0); }
        APART static int above(void) { return in_text(__builtin_return_address(1)); }
        APART static int middle(void) { int ok = above(); tick(1); return ok; }
        int bare(void);
        __asm__(".text; .type bare, @function; bare: push %rbx; lea etext(%rip), %rbx; xor %eax, %eax;"
                "cmp %rbx, 8(%rsp); setb %al; pop %rbx; ret; .size bare, . - bare");
        APART static void a(void) { printf("%d", forwards()); }
        APART static void b(void) { printf("%d", (char *)gives() - (char *)b < 200); }
        APART static void c(void) { printf("%d", middle()); }
        APART static void d(void) { printf("%d", bare()); }
        int main(void) { a(); b(); c(); d(); ticks(3); return 0; }"""

    def test_callers_of_a_reader_stay_and_the_rest_is_counted(self):
        for flags in self.BUILDS:
            with self.subTest(flags):
                binary = self.build(self.GUARDS, "-fno-omit-frame-pointer", *flags)
                program, left = self.instrument(binary, "--edges")
                self.assertEqual(self.count(program), "1111")
                self.assertEqual(left["b/1"], "it calls gives, which reads return addresses")
                self.assertEqual(self.calls(binary, "main").keys(), {"a", "b", "c", "d", "ticks"})

    def test_a_reader_behind_a_pointer_or_a_stub(self):
        text = """
            extern char etext[] __attribute__((visibility("hidden")));
            APART int check(void) { return (char *)__builtin_return_address(0) < etext; }
            int (*volatile pointer)(void) = check;
            APART int direct(void) { return check() + 1; }
            int main(void) { printf("%d%d", pointer(), direct()); ticks(3); return 0; }"""
        for flags in self.BUILDS[:2]:
            self.assertEqual(self.count(self.instrument(self.build(text, *flags), "--paths")[0]), "12")
        _, left = self.instrument(self.library(text.replace("< etext", "< (char *)&sink")), "--edges")
        self.assertLessEqual({"main", "direct"}, left.keys())

    def test_a_label_that_a_signal_handler_compares(self):
        binary = self.build("""
            extern char risky[], rescue[];
            static void on_fault(int n, siginfo_t *info, void *context) {
                greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
                if (*pc != (greg_t)risky) _exit(9);
                *pc = (greg_t)rescue;
            }
            APART static void probe(void) { sink++; __asm__ volatile("risky: movl $0, 0; rescue: nop"); sink++; }
            int main(void) {
                sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, 0);
                probe();
            }""", "-include", "signal.h", "-D_GNU_SOURCE")
        self.count(self.instrument(binary, "--edges")[0])

    def test_a_table_of_return_addresses_is_refused(self):
        for entry, flags in (".quad 1b", self.BUILDS[0]), (".quad 1b", self.BUILDS[1]), (".long 1b - ., 0", self.BUILDS[0]):
            binary = self.build(f"""
                int main(void) {{
                    __asm__ volatile(".rept 20; call tick; 1: .pushsection .data; .p2align 3; {entry}; .short 16, 0;"
                                     ".popsection; .endr" ::: "rax", "rdi");
                    ticks(1);
                }}""", *flags)
            done = rekindle("instrument", binary, "--edges", "-o", self.dir / "out", status=1)
            self.assertIn("table of return addresses in .data", done.stderr)
            self.assertFalse((self.dir / "out").exists())
        done = rekindle("yield", binary, "--policy", "all", "--yield-function", "ticks", "--miss-time", "100ns",
                        "--switch-time", "4ns", "-o", self.dir / "out", status=1)
        self.assertIn("table of return addresses in .data", done.stderr)

    def test_ordinary_code_all_moves(self):
        cases = "".join(f"case {n}: tick({n});" for n in range(40))
        text = f"""
            #include <setjmp.h>
            static jmp_buf back;
            APART static void falls(int n) {{ switch (n) {{ {cases} }} sink++; }}
            APART static void fenced(void) {{ sink++; __sync_synchronize(); }}
            APART static void realigned(int n) {{ _Alignas(64) char a[64], b[n]; tick((long)a + (long)b); }}
            int main(int n) {{ if (!setjmp(back)) longjmp(back, 1); falls(n); fenced(); realigned(n); return !dlsym(0, "x") - 1 && 0; }}"""
        for flags in *self.BUILDS, ["-fsanitize=thread"], ["-fpatchable-function-entry=5", "-fcf-protection"]:
            _, left = self.instrument(self.build(text, *flags), "--edges")
            self.assertEqual({name: why for name, why in left.items() if "address" in why}, {}, flags)

    def test_a_program_that_uses_gs_is_refused(self):
        binary = self.build("int main(int n) { return n > 5 ? *(volatile int __seg_gs *)8 : 0; }")
        self.assertIn("main uses the gs register", rekindle("instrument", binary, "--edges", "-o", self.dir / "out", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
