// The AArch64 decoder, against objdump on whole libraries and on encodings that those lack.
#include "arch/aarch64/instruction.h"
#include "base/process.h"

#include "unit.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

static enum rk_insn_kind kind_of(struct rk_str mnemonic)
{
	return rk_str_among(mnemonic, "bl blr blra*")		      ? RK_INSN_CALL
	       : rk_str_among(mnemonic, "b b.al b.nv")		      ? RK_INSN_JUMP
	       : rk_str_among(mnemonic, "b.* bc.* cbz cbnz tbz tbnz") ? RK_INSN_BRANCH
	       : rk_str_among(mnemonic, "br braa braaz brab brabz")   ? RK_INSN_INDIRECT_JUMP
	       : rk_str_among(mnemonic, "ret retaa retab eret eretaa eretab") ? RK_INSN_RETURN
	       : rk_str_among(mnemonic, "brk udf hlt")			      ? RK_INSN_TRAP
	       : rk_str_is(mnemonic, "nop")				      ? RK_INSN_NOP
									      : RK_INSN_PLAIN;
}

// objdump writes an address last, before its symbol.
static uint64_t address_in(const char *operands)
{
	const char *end = strstr(operands, " <"), *start = end;
	while (start && start > operands && start[-1] != ' ')
		start--;
	return start ? strtoull(start, NULL, 16) : 0;
}

static bool agrees(const struct rk_a64_instruction *a, struct rk_str mnemonic, const char *operands)
{
	const struct rk_decoded *d = &a->decoded;
	if ((d->kind < RK_INSN_NOP ? RK_INSN_PLAIN : d->kind) != kind_of(mnemonic))
		return false;
	uint64_t address = rk_str_is(mnemonic, "adrp") ? a->value : d->target + d->reference;
	if (address != address_in(operands))
		return false;
	const char *constant = strstr(operands, "#0x");
	uint64_t mask = d->width == 4 ? UINT32_MAX : UINT64_MAX;
	bool has_register = strchr("wx", operands[0]) && operands[0] && operands[1] != 'z';
	if (has_register && constant && !strstr(operands, "ls") && !strstr(operands, "sp") &&
	    rk_str_among(mnemonic, "mov and orr eor tst cmp") &&
	    ((uint64_t)d->immediate & mask) != strtoull(constant + 1, NULL, 16))
		return false;
	// A register that changes unseen would lead to a wrong jump table.
	bool only_reads =
		d->kind >= RK_INSN_CALL ||
		rk_str_among(mnemonic, "st* cmp cmn ccmp ccmn tst cas* swp* ldadd* ldset* "
				       "ldclr* ldeor* ctermeq ctermne");
	return !has_register || only_reads || a->writes >> strtoul(operands + 1, NULL, 10) & 1;
}

static void check_library(const char *name)
{
	RK_SCRATCH scratch = {0};
	const char *argv[] = {"aarch64-linux-gnu-objdump", "-d",
			      rk_format(&scratch, "/usr/aarch64-linux-gnu/lib/%s", name), NULL};
	struct rk_process_result dump;
	assert_null(rk_process_run(&scratch, &(struct rk_process){argv, .capture = true}, &dump));
	uint32_t count = 0, transfers = 0;
	for (struct rk_str text = dump.out, line; rk_str_next_line(&text, &line);) {
		// "   273c0:	a9bf7bfd 	stp	x29, x30, [sp, #-16]!"
		char copy[256], *at;
		snprintf(copy, sizeof(copy), "%.*s", RK_STR_ARG(line));
		uint64_t address = strtoull(copy, &at, 16);
		if (strncmp(at, ":\t", 2) != 0)
			continue;
		uint32_t word = (uint32_t)strtoul(at + 2, &at, 16);
		at += strspn(at, " \t");
		struct rk_str mnemonic = {at, strcspn(at, "\t")};
		struct rk_a64_instruction a;
		if (rk_str_is(mnemonic, ".inst")) // data
			continue;
		if (!rk_a64_decode((struct rk_str){(char *)&word, sizeof(word)}, address, &a) ||
		    !agrees(&a, mnemonic, at + mnemonic.len + (at[mnemonic.len] != 0)))
			fail_msg("%s: %s", name, copy);
		count++;
		transfers += a.decoded.kind >= RK_INSN_CALL;
	}
	print_message("%s: %u instructions, %u of them transfers\n", name, count, transfers);
	assert_true(transfers > 10000);
}

TEST(agrees_with_objdump)
{
	check_library("libc.so.6");
	check_library("libstdc++.so.6");
}

static struct rk_decoded decode(uint32_t word)
{
	struct rk_decoded insn = {0};
	rk_arch_find(EM_AARCH64)->decode((struct rk_str){(char *)&word, 4}, 0x1000, &insn);
	return insn;
}

TEST(knows_branches_that_the_libraries_lack)
{
	static const struct {
		uint32_t word;
		uint8_t kind, condition;
		uint64_t target;
	} cases[] = {
		{0xd65f0bff, RK_INSN_RETURN, 0, 0},				 // retaa
		{0x5500001f, RK_INSN_RETURN, 0, 0},				 // retaasppc
		{0xd71f0822, RK_INSN_INDIRECT_JUMP, 0, 0},			 // braa x1, x2
		{0xd63f083f, RK_INSN_CALL, 0, 0},				 // blraaz x1
		{0xd503245f, RK_INSN_SHUFFLE, 0, 0},				 // bti c
		{0x54000051, RK_INSN_BRANCH, RK_IF_EQUAL | RK_IF_NOT, 0x1008},	 // bc.ne
		{0x5400004e, RK_INSN_JUMP, 0, 0x1008},				 // b.al
		{0x54000049, RK_INSN_BRANCH, RK_IF_AT_MOST, 0x1008},		 // b.ls
		{0x5400004b, RK_INSN_BRANCH, RK_IF_LESS, 0x1008},		 // b.lt
		{0x37f80040, RK_INSN_BRANCH, RK_IF_NEGATIVE, 0x1008},		 // tbnz w0, 31
		{0x74013fe0, RK_INSN_BRANCH, RK_IF_AT_MOST | RK_IF_NOT, 0x0ffc}, // cbgt w0, w1
		{0x75228040, RK_INSN_BRANCH, RK_IF_LESS, 0x1008},		 // cblt w0, 5
	};
	for (size_t i = 0; i < RK_LENGTH(cases); i++) {
		struct rk_decoded insn = decode(cases[i].word);
		assert_int_equal(insn.length, 4);
		assert_int_equal(insn.kind, cases[i].kind);
		assert_int_equal(insn.condition, cases[i].condition);
		assert_int_equal(insn.target, cases[i].target);
	}
}

TEST(refuses_what_might_branch)
{
	assert_int_equal(decode(0x56000000).length, 0);
	assert_int_equal(decode(0xd67f0000).length, 0);
	assert_int_equal(decode(0x02000000).length, 0);
}

TEST(joins_a_page_and_an_offset_until_the_register_changes)
{
	// adrp x1, 0x3000; ldr w0, [x1, 0x28]; mov x1, 7; ldr w0, [x1, 0x28]
	static const uint32_t code[] = {0xd0000001, 0xb9402820, 0xd28000e1, 0xb9402820};
	struct rk_trail trail = {0};
	struct rk_decoded insns[RK_LENGTH(code)];
	for (size_t i = 0; i < RK_LENGTH(code); i++) {
		insns[i] = decode(code[i]);
		rk_arch_find(EM_AARCH64)
			->follow(&trail, (struct rk_str){(const char *)&code[i], 4}, 0x1000,
				 &insns[i]);
	}
	assert_int_equal(insns[1].reference, 0x3028);
	assert_int_equal(insns[1].displacement, 0);
	assert_int_equal(insns[3].reference, 0);
	assert_int_equal(insns[3].displacement, 0x28);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_objdump),
		cmocka_unit_test(knows_branches_that_the_libraries_lack),
		cmocka_unit_test(refuses_what_might_branch),
		cmocka_unit_test(joins_a_page_and_an_offset_until_the_register_changes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
