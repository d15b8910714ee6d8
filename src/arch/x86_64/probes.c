#include "arch/x86_64/probes.h"

#include "arch/x86_64/encoding.h"

enum {
	STEP = 0xff | RK_X86_WIDE,
	INCREMENT = 0,
	AND = 0x23,
	MULTIPLY = 0x69,
	SHIFT = 0xc1,
	RIGHT = 5,
	// Processors confuse accesses whose low 12 bits agree, so a frame's place is kept clear of
	// those of the frame itself.
	PLACE_OFFSET = 2048,
};

static struct rk_x86_operand counters_in(const struct rk_probing *probing,
					 struct rk_x86_operand window, uint32_t first)
{
	return rk_in_window(window, probing->first_counter + first * sizeof(uint64_t));
}

// The counter that lies as many further on as the register says.
static struct rk_x86_operand counter_from(struct rk_x86_operand first, uint32_t index)
{
	first.index = index;
	first.shift = 3;
	return first;
}

// Unless a room has done so. Returns how far the stack pointer had been moved.
static uint32_t step_over_red_zone(struct rk_code *code)
{
	uint32_t before = rk_code_stack_now(code);
	rk_x86_reserve(code, before ? 0 : RK_X86_RED_ZONE);
	return before;
}

static void call_and_step_back(struct rk_code *code, uint64_t function, uint32_t before)
{
	rk_x86_call(code, rk_to_address(function));
	rk_x86_reserve(code, (int32_t)(before - rk_code_stack_now(code)));
}

// `key` is a register. Either may be RK_NONE.
static void call_runtime(struct rk_code *code, uint64_t function, uint32_t key, uint32_t site)
{
	uint32_t before = step_over_red_zone(code);
	if (key != RK_NONE)
		rk_x86_push(code, key);
	if (site != RK_NONE)
		rk_x86_push_constant(code, (int32_t)site);
	call_and_step_back(code, function, before);
}

// After a comparison: calls the runtime out of line if it failed, and then goes to `done`.
static void call_if_different(struct rk_code *code, uint64_t function, uint32_t key, uint32_t site,
			      struct rk_target done)
{
	struct rk_target different = rk_code_label(code);
	rk_code_jump(code, RK_X86_NOT_EQUAL, different);
	rk_code_aside(code);
	rk_code_bind(code, different);
	call_runtime(code, function, key, site);
	rk_code_jump(code, RK_X86_ALWAYS, done);
	rk_code_resume(code);
}

struct rk_x86_operand rk_probe_window(struct rk_code *code, const struct rk_probing *probing,
				      const struct rk_x86_room *room, uint32_t spare)
{
	struct rk_x86_operand gs = rk_x86_in(RK_X86_GS, rk_x86_mem(RK_NONE, 0));
	if (!probing->settings.is_library)
		return gs;
	struct rk_x86_operand window = rk_x86_mem(room->reg[spare], 0);
	struct rk_target again = rk_code_label(code);
	rk_code_bind(code, again);
	rk_x86_op(code, RK_X86_LOAD | RK_X86_WIDE, window.base,
		  rk_in_window(gs, offsetof(struct rk_thread, slots) +
					   probing->settings.slot * sizeof(void *)));
	rk_x86_op_constant(code, RK_X86_CMP,
			   rk_in_window(window, offsetof(struct rk_thread, binary)),
			   (int32_t)probing->settings.id);
	call_if_different(code, probing->attach, RK_NONE, RK_NONE, again);
	return window;
}

void rk_probe_thread(struct rk_code *code, const struct rk_probing *probing, rk_regs live)
{
	struct rk_x86_room room =
		rk_x86_open_room(code, live, (struct rk_x86_needs){1, .flags = true});
	struct rk_target done = rk_code_label(code);
	rk_x86_op(code, RK_X86_LOAD | RK_X86_WIDE, room.reg[0],
		  rk_x86_in(RK_X86_FS, rk_x86_mem(RK_NONE, 0)));
	rk_x86_op(code, RK_X86_CMP | RK_X86_WIDE, room.reg[0],
		  rk_x86_at(rk_to_address(probing->main_thread)));
	call_if_different(code, probing->attach, RK_NONE, RK_NONE, done);
	rk_code_bind(code, done);
	rk_x86_close_room(code, &room);
}

void rk_probe_call(struct rk_code *code, rk_regs live, uint64_t function)
{
	struct rk_x86_room room =
		rk_x86_open_room(code, live, (struct rk_x86_needs){.flags = true});
	call_runtime(code, function, RK_NONE, RK_NONE);
	rk_x86_close_room(code, &room);
}

void rk_probe_count(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		    uint32_t counter)
{
	// inc leaves the carry flag alone.
	struct rk_x86_room room = rk_x86_open_room(
		code, probing->settings.is_library ? live : live & ~RK_REG_CF,
		(struct rk_x86_needs){rk_window_registers(probing), .flags = true});
	rk_x86_op(code, STEP, INCREMENT,
		  counters_in(probing, rk_probe_window(code, probing, &room, 0), counter));
	rk_x86_close_room(code, &room);
}

void rk_probe_target(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		     struct rk_x86_operand target, uint32_t site)
{
	bool in_register = target.kind == RK_X86_REGISTER;
	struct rk_x86_room room =
		rk_x86_open_room(code, live,
				 (struct rk_x86_needs){!in_register + rk_window_registers(probing),
						       rk_x86_registers_of(target), .flags = true});
	uint32_t reg = in_register ? target.base : room.reg[0];
	struct rk_target done = rk_code_label(code);
	if (!in_register)
		rk_x86_load(code, reg, target);
	struct rk_x86_operand window = rk_probe_window(code, probing, &room, !in_register);
	rk_x86_op(code, RK_X86_CMP | RK_X86_WIDE, reg, counters_in(probing, window, site));
	call_if_different(code, probing->count_key, reg, site, done);
	rk_x86_op(code, STEP, INCREMENT, counters_in(probing, window, site + 1));
	rk_code_bind(code, done);
	rk_x86_close_room(code, &room);
}

void rk_probe_check(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		    uint32_t countdown, struct rk_target sample)
{
	struct rk_x86_room room = rk_x86_open_room(
		code, live, (struct rk_x86_needs){rk_window_registers(probing), .flags = true});
	struct rk_target due = rk_code_label(code);
	rk_x86_op_constant(code, RK_X86_SUB,
			   rk_in_window(rk_probe_window(code, probing, &room, 0),
					probing->settings.countdowns + countdown * sizeof(int32_t)),
			   1);
	rk_code_jump(code, RK_X86_SIGN, due);
	rk_code_aside(code);
	rk_code_bind(code, due);
	call_runtime(code, probing->take_sample, RK_NONE, countdown);
	rk_x86_close_room(code, &room);
	rk_code_jump(code, RK_X86_ALWAYS, sample);
	rk_code_resume(code);
	rk_x86_close_room(code, &room);
}

// The room has two registers of its own, which are free again once `path` has been used.
struct place {
	struct rk_x86_room room;
	struct rk_x86_operand window, path;
};

static struct place open_place(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
			       struct rk_frame_base frame)
{
	struct place p = {
		.room = rk_x86_open_room(code, live,
					 (struct rk_x86_needs){2 + rk_window_registers(probing),
							       RK_REG(frame.reg), .flags = true})};
	uint32_t address = p.room.reg[0], low = p.room.reg[1],
		 moved = frame.reg == RK_RSP ? rk_code_stack_now(code) : 0;
	p.window = rk_probe_window(code, probing, &p.room, 2);
	rk_x86_op(code, RK_X86_LEA, address,
		  rk_x86_mem(frame.reg, (int32_t)((uint32_t)frame.offset + moved + PLACE_OFFSET)));
	rk_x86_op(code, RK_X86_LOAD_16, low, rk_x86_reg(address));
	struct rk_x86_operand place = rk_in_window(p.window, probing->settings.frames);
	*(place.base == RK_NONE ? &place.base : &place.index) = low;
	struct rk_target done = rk_code_label(code);
	rk_x86_op(code, RK_X86_CMP, address,
		  rk_in_window(place, offsetof(struct rk_frame_place, frame)));
	call_if_different(code, probing->claim_place, address, RK_NONE, done);
	rk_code_bind(code, done);
	p.path = rk_in_window(place, offsetof(struct rk_frame_place, path));
	return p;
}

void rk_probe_path(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		   struct rk_frame_base frame, uint32_t opcode, uint32_t number)
{
	struct place place = open_place(code, probing, live, frame);
	rk_x86_op_constant(code, opcode, place.path, (int32_t)number);
	rk_x86_close_room(code, &place.room);
}

static void count_hashed(struct rk_code *code, const struct rk_probing *probing,
			 const struct rk_path_end *end, struct rk_x86_operand window, uint32_t key,
			 uint32_t site)
{
	struct rk_target different = rk_code_label(code), done = rk_code_label(code);
	rk_x86_op(code, MULTIPLY, site, rk_x86_reg(key));
	rk_code_bytes(code, &(uint32_t){0x9e3779b1}, 4);
	rk_x86_op(code, SHIFT, RIGHT, rk_x86_reg(site));
	rk_code_bytes(code, &(uint8_t){(uint8_t)(32 - __builtin_ctz(end->sites))}, 1);
	rk_x86_op(code, RK_X86_ADD, site, rk_x86_reg(site));
	rk_x86_op(code, RK_X86_CMP | RK_X86_WIDE, key,
		  counter_from(counters_in(probing, window, end->counter), site));
	rk_code_jump(code, RK_X86_NOT_EQUAL, different);
	rk_x86_op(code, STEP, INCREMENT,
		  counter_from(counters_in(probing, window, end->counter + 1), site));
	rk_code_bind(code, done);

	rk_code_aside(code);
	rk_code_bind(code, different);
	uint32_t before = step_over_red_zone(code);
	rk_x86_op_constant(code, RK_X86_ADD, rk_x86_reg(site), (int32_t)end->counter);
	rk_x86_push(code, key);
	rk_x86_push(code, site);
	call_and_step_back(code, probing->count_key, before);
	rk_code_jump(code, RK_X86_ALWAYS, done);
	rk_code_resume(code);
}

void rk_probe_path_end(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		       const struct rk_path_end *end)
{
	struct place place = open_place(code, probing, live, end->frame);
	uint32_t number = place.room.reg[0], more = end->more + (end->sites != 0);
	rk_x86_op(code, RK_X86_LOAD, number, place.path);
	if (more)
		rk_x86_op_constant(code, RK_X86_ADD, rk_x86_reg(number), (int32_t)more);
	if (end->sites) {
		count_hashed(code, probing, end, place.window, number, place.room.reg[1]);
	} else {
		// Even a number that a switch of threads has spoilt stays within the window.
		rk_x86_op_constant(code, AND, rk_x86_reg(number),
				   (int32_t)(UINT32_MAX >> __builtin_clz((end->slots - 1) | 1)));
		rk_x86_op(code, STEP, INCREMENT,
			  counter_from(counters_in(probing, place.window, end->counter), number));
	}
	rk_x86_close_room(code, &place.room);
}
