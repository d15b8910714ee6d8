"""Small C programs made and edited at random. Each is deterministic and prints a checksum."""
import copy
import random

PRELUDE = """\
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
extern unsigned state;
extern char buffer[64];
extern jmp_buf escape;
extern unsigned (*volatile hooks[2])(unsigned);
"""
# A statement is a list: its template, and then the lists of statements that fill the gaps.
SIMPLE = [
    "x = x * {a} + {b};", "state += x ^ {a};", "x = x % {a} > 1 ? x + {b} : x >> 1;", "if (x % {a} == 1) return x + {b};",
    "x += hooks[x % {a} == 0](x);", "memcpy(buffer, buffer + 32, x % {a} ? 8 : x % 32);", "x += state / (x % {a} + 1);",
    "x += state % (x % 4 + {a});", "if (state % 1009 == {b}) longjmp(escape, 1);", "if (x == {a}0001) goto out;",
]
NESTED = [
    "if (x % {a} == 0) {{\n@}}", "if ((state & {b}) > {a} || x < {b}) {{\n@}} else {{\n@}}",
    "for (unsigned i = x % 3; i; i--) {{\n@}}", "if (__builtin_expect(x % {a} != 1, 0)) {{\n@}}",
    "switch (x % 5) {{\ncase 0: case 3:\n@break;\ncase 1:\n@default:\n@}}",
]
LINKAGES = ["", "__attribute__((noinline)) "]
FUNCTIONS = 6


def statement(rng, function, depth=0):
    numbers = {"a": rng.randint(2, 19), "b": rng.randint(1, 99)}
    if depth < 2 and rng.random() < 0.4:
        template = rng.choice(NESTED).format(**numbers)
        return [template, *(block(rng, function, depth + 1) for _ in range(template.count("@")))]
    if function and rng.random() < 0.25:
        return [f"x += <{rng.randrange(function)}>(x + {numbers['b']});"]
    return [rng.choice(SIMPLE).format(**numbers)]


def block(rng, function, depth):
    return [statement(rng, function, depth) for _ in range(rng.randint(1, 2 if depth else 5))]


def blocks_in(statements):
    yield statements
    for _, *parts in statements:
        for part in parts:
            yield from blocks_in(part)


def edit(rng, functions):
    index = rng.randrange(len(functions))
    function = functions[index]
    statements = rng.choice(list(blocks_in(function["body"])))
    at = rng.randrange(len(statements))
    kind = rng.randrange(8)
    if kind < 2:
        statements.insert(at, statement(rng, index))
    elif kind == 2:
        statements[at] = statement(rng, index, 2)
    elif kind == 3:
        statements[at] = [f"if (x & {rng.randint(1, 15)}) {{\n@}}", [statements[at]]]
    elif kind == 4:
        statements.reverse()
        statements[0][0] = statements[0][0].replace("!= 1, 0)", "!= 1, 1)")
    elif kind == 5:
        function["name"] += "_anew"
    elif kind == 6:
        function["linkage"] = LINKAGES[not function["linkage"]]
    else:
        function["file"] ^= 1


def text_of(statements):
    lines = ""
    for template, *parts in statements:
        for part in parts:
            template = template.replace("@", text_of(part), 1)
        lines += template + "\n"
    return lines


def files_of(functions):
    head = PRELUDE + "".join(f"unsigned {function['name']}(unsigned);\n" for function in functions)
    texts = [head, head]
    for function in functions:
        texts[function["file"]] += (f"\n{function['linkage']}unsigned {function['name']}(unsigned x)\n{{\n"
                                    f"{text_of(function['body'])}goto out;\nout:\nreturn x;\n}}\n")
    calls = "".join(f"state += <{index}>(round);\n" for index in range(len(functions)))
    texts[0] += f"""
unsigned state;
char buffer[64];
jmp_buf escape;
static unsigned halve(unsigned x) {{ return x / 2; }}
static unsigned triple(unsigned x) {{ return x * 3; }}
unsigned (*volatile hooks[2])(unsigned) = {{halve, triple}};

int main(void)
{{
for (volatile unsigned round = 0; round < 2000; round++) {{
state += round;
if (setjmp(escape))
continue;
{calls}}}
printf("%u\\n", state);
return 0;
}}
"""
    for index, function in enumerate(functions):
        texts = [text.replace(f"<{index}>", function["name"]) for text in texts]
    return {"main.c": texts[0], "more.c": texts[1]}


def releases(seed, edits=6):
    """The files of an old release and of a new one."""
    rng = random.Random(seed)
    old = [{"name": f"step{index}", "linkage": rng.choice(LINKAGES), "file": rng.randrange(2), "body": block(rng, index, 0)}
           for index in range(FUNCTIONS)]
    new = copy.deepcopy(old)
    for _ in range(edits):
        edit(rng, new)
    return files_of(old), files_of(new)
