// The branch model that was trained across programs; bench/model holds the trainer.
#pragma once

#include "infer/features.h"

// The log-odds that the branch is taken. It fills in the features that stand for the words.
double rk_model_odds(struct rk_features *features);
