"""colouring.py COLOURS: prints, as DIMACS clauses, the problem of colouring a random graph that is near the limit."""

import itertools
import random
import sys

# The number of vertices and the mean degree at which each number of colours just suffices.
GRAPHS = {3: (220, 4.7), 4: (80, 8.4), 5: (50, 12.5)}

colours = int(sys.argv[1])
vertices, degree = GRAPHS[colours]
rng = random.Random(1)
has_colour = [range(v * colours + 1, (v + 1) * colours + 1) for v in range(vertices)]
clauses = [list(choices) for choices in has_colour]
clauses += [[-a, -b] for choices in has_colour for a, b in itertools.combinations(choices, 2)]
for _ in range(int(vertices * degree / 2)):
    clauses += [[-a, -b] for a, b in zip(*rng.sample(has_colour, 2))]
print("p cnf", vertices * colours, len(clauses))
for clause in clauses:
    print(*clause, 0)
