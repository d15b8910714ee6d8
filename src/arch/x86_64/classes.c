// Sorts operations into the classes that all architectures share. An operation holds only a hash of
// its mnemonic, and old packs hold no more, so the classes are looked up by that.
#include "arch/x86_64/hooks.h"

static const char *const mnemonics[] = {
	[RK_CLASS_LOAD] = "mov movzx movsx movsxd movss movsd movaps movapd movups movupd movdqa "
			  "movdqu movd movq vmovss vmovsd vmovaps vmovups vmovdqa vmovdqu",
	[RK_CLASS_ADD] = "add sub lea inc dec neg",
	[RK_CLASS_MULTIPLY] = "mul imul mulx",
	[RK_CLASS_DIVIDE] = "div idiv",
	[RK_CLASS_LOGIC] = "and or xor not andn",
	[RK_CLASS_SHIFT] = "shl shr sar rol ror shlx shrx sarx rorx cdqe cwde",
	[RK_CLASS_COMPARE] = "cmp test bt comiss comisd ucomiss ucomisd vcomiss vcomisd vucomiss "
			     "vucomisd",
	[RK_CLASS_SELECT] = "cmovb cmovbe cmovl cmovle cmovnb cmovnbe cmovnl cmovnle cmovns cmovnz "
			    "cmovs cmovz setb setbe setl setle setnb setnbe setnl setnle setns "
			    "setnz sets setz",
};

static uint8_t class_by_key[1 << 14];
static uint16_t move, exclusive_or;

uint16_t rk_x86_mnemonic_key(struct rk_str name)
{
	return (uint16_t)(rk_str_hash(name) << 2);
}

void rk_x86_set_up_classes(void)
{
	for (size_t class = 0; class < RK_LENGTH(mnemonics); class ++)
		for (const char *at = mnemonics[class]; at && *at; at += strspn(at, " ")) {
			struct rk_str name = {at, strcspn(at, " ")};
			class_by_key[rk_x86_mnemonic_key(name) >> 2] = (uint8_t)class;
			at += name.len;
		}
	move = rk_x86_mnemonic_key(rk_str("mov"));
	exclusive_or = rk_x86_mnemonic_key(rk_str("xor"));
}

enum rk_op_class rk_x86_classify(uint16_t op)
{
	// Between registers, a mov that is no shuffle has a constant, and most xors make a zero.
	if (op == move || op == exclusive_or)
		return RK_CLASS_CONSTANT;
	enum rk_op_class class = class_by_key[op >> 2];
	// Other moves between registers extend a value.
	return class == RK_CLASS_LOAD && !(op & 3) ? RK_CLASS_SHIFT : class;
}
