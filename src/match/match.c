#include "match/match.h"

uint32_t rk_links_propose(struct rk_match *match, const struct rk_link_ends *ends,
			  enum rk_link_kind kind)
{
	if (!rk_program_has_body(match->new, ends->new_function))
		return RK_NONE;
	uint64_t key = rk_mix(rk_mix(1, rk_pair(ends->old_function, ends->old_scope)),
			      rk_pair(ends->new_function, ends->new_scope));
	uint32_t id = rk_map_number(rk_match_arena(match), &match->link_by_ends, key);
	if (id == match->links.len) {
		rk_push(rk_match_arena(match), &match->links,
			(struct rk_link){.ends = *ends,
					 .kind = kind,
					 .portion =
						 kind == RK_LINK_PARTNERS || kind == RK_LINK_HEIR,
					 .next = match->first_link[ends->new_function]});
		match->first_link[ends->new_function] = id;
	}
	return id;
}
