// What a miss and a switch cost on the machine that we run on.
#pragma once

struct rk_machine {
	double miss_ns, switch_ns;
	double cycle_ns;
};

// Fills in the times that are 0. It takes a few hundredths of a second.
void rk_machine_measure(struct rk_machine *machine);
