#include "binary/types.h"

#include <dwarf.h>

// Bounds the chains of qualifiers and typedefs, which damaged input can close into a ring.
enum {
	MAX_TYPE_DEPTH = 64
};

// False for void.
static bool inner_type(Dwarf_Die *entry, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;
	if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), out))
		return false;
	// With -fdebug-types-section, the definition is in a unit of its own.
	Dwarf_Die definition;
	if (dwarf_formref_die(dwarf_attr(out, DW_AT_signature, &attribute), &definition))
		*out = definition;
	return true;
}

static bool is_pointer(int tag)
{
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

static const char *spell(struct rk_arena *arena, Dwarf_Die *type, unsigned depth);

static const char *spell_inner(struct rk_arena *arena, Dwarf_Die *type, unsigned depth)
{
	Dwarf_Die inner;
	if (depth >= MAX_TYPE_DEPTH)
		return "?";
	return inner_type(type, &inner) ? spell(arena, &inner, depth + 1) : "void";
}

static const char *spell_pointer(struct rk_arena *arena, Dwarf_Die *type, unsigned depth)
{
	int tag = dwarf_tag(type);
	const char *sign = tag == DW_TAG_pointer_type	  ? "*"
			   : tag == DW_TAG_reference_type ? "&"
							  : "&&";
	Dwarf_Die inner;
	if (inner_type(type, &inner) && dwarf_tag(&inner) == DW_TAG_subroutine_type)
		return rk_format(arena, "%s (%s)()", spell_inner(arena, &inner, depth + 1), sign);
	const char *target = spell_inner(arena, type, depth);
	return rk_format(arena, "%s%s%s", target, rk_str_ends(rk_str(target), "*") ? "" : " ",
			 sign);
}

static const char *spell_qualified(struct rk_arena *arena, Dwarf_Die *type, const char *qualifier,
				   unsigned depth)
{
	const char *inner = spell_inner(arena, type, depth);
	return rk_str_ends(rk_str(inner), "*") ? rk_format(arena, "%s%s", inner, qualifier)
					       : rk_format(arena, "%s %s", qualifier, inner);
}

// Only C repeats the keyword wherever the type is used.
static const char *spell_tagged(struct rk_arena *arena, Dwarf_Die *type, const char *keyword)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(type, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
		    language == DW_LANG_C11;
	const char *name = dwarf_diename(type);
	return name && !is_c ? name : rk_format(arena, "%s %s", keyword, name ? name : "{...}");
}

static const char *spell(struct rk_arena *arena, Dwarf_Die *type, unsigned depth)
{
	const char *name = dwarf_diename(type);
	if (is_pointer(dwarf_tag(type)))
		return name ? name : spell_pointer(arena, type, depth);
	switch (dwarf_tag(type)) {
	case DW_TAG_const_type:
		return spell_qualified(arena, type, "const", depth);
	case DW_TAG_volatile_type:
		return spell_qualified(arena, type, "volatile", depth);
	case DW_TAG_atomic_type:
		return spell_qualified(arena, type, "_Atomic", depth);
	case DW_TAG_restrict_type:
		return spell_inner(arena, type, depth);
	case DW_TAG_array_type:
		return rk_format(arena, "%s[]", spell_inner(arena, type, depth));
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return spell_tagged(arena, type, "struct");
	case DW_TAG_union_type:
		return spell_tagged(arena, type, "union");
	case DW_TAG_enumeration_type:
		return spell_tagged(arena, type, "enum");
	default:
		return name ? name : "?";
	}
}

// Strips typedefs and qualifiers. False if void is under them.
static bool peel(Dwarf_Die *type)
{
	for (unsigned depth = 0; depth < MAX_TYPE_DEPTH; depth++) {
		int tag = dwarf_tag(type);
		if (tag != DW_TAG_typedef && tag != DW_TAG_const_type &&
		    tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type &&
		    tag != DW_TAG_atomic_type)
			return true;
		if (!inner_type(type, type))
			break;
	}
	return false;
}

static void read_encoding(Dwarf_Die *type, struct rk_type *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0;
	dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
	out->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_UTF)
		out->kind = RK_TYPE_INTEGER;
	else if (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char)
		out->kind = RK_TYPE_CHARACTER;
	else if (encoding == DW_ATE_boolean)
		out->kind = RK_TYPE_BOOL;
	else if (encoding == DW_ATE_float && out->size >= sizeof(float))
		out->kind = RK_TYPE_FLOAT;
}

static void read_enum(struct rk_arena *arena, Dwarf_Die *type, struct rk_type *out)
{
	Dwarf_Die underlying, entry;
	read_encoding(inner_type(type, &underlying) && peel(&underlying) ? &underlying : type, out);
	out->kind = RK_TYPE_ENUM;
	unsigned spare = 64 - 8 * out->size;
	for (int end = dwarf_child(type, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
		Dwarf_Attribute attribute;
		Dwarf_Word value;
		const char *name = dwarf_diename(&entry);
		if (!name ||
		    dwarf_formudata(dwarf_attr(&entry, DW_AT_const_value, &attribute), &value))
			continue;
		value <<= spare;
		value = out->is_signed ? (uint64_t)((int64_t)value >> spare) : value >> spare;
		rk_push(arena, &out->enumerators,
			(struct rk_enumerator){rk_str_dup(arena, rk_str(name)), value});
	}
}

static void classify(struct rk_arena *arena, Dwarf_Die type, struct rk_type *out)
{
	if (!peel(&type))
		return;
	int tag = dwarf_tag(&type);
	int size = is_pointer(tag) ? (int)sizeof(uint64_t) : dwarf_bytesize(&type);
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return;
	out->size = (uint32_t)size;
	if (is_pointer(tag))
		out->kind = RK_TYPE_POINTER;
	else if (tag == DW_TAG_base_type)
		read_encoding(&type, out);
	else if (tag == DW_TAG_enumeration_type)
		read_enum(arena, &type, out);
}

const struct rk_type *rk_type_of(struct rk_arena *arena, struct rk_types *types, Dwarf_Die *entry)
{
	static const struct rk_type unknown = {.name = "?"};
	Dwarf_Die type;
	if (!inner_type(entry, &type))
		return &unknown;
	uint32_t id = rk_map_number(arena, &types->by_entry, (uintptr_t)type.addr);
	if (id == types->list.len) {
		RK_SCRATCH scratch = {0};
		struct rk_type *read = rk_arena_new(arena, struct rk_type);
		read->name = rk_str_dup(arena, rk_str(spell(&scratch, &type, 0)));
		classify(arena, type, read);
		rk_push(arena, &types->list, read);
	}
	return types->list.data[id];
}
