// The tuned constants of matching and inference, by stage. Change one only with the benchmark at
// hand. Each comment starts with the unit, unless the name gives it. Shares, chances, likenesses
// and qualities run from 0 to 1; confidence is that of struct rk_estimate.
//
// The names have no prefix, so include this only where they are used.
#pragma once

// Lines of two source trees: source/diff.c, match/files.c, reflow.c and definitions.c.
#define LEAST_SIMILARITY 0.45  // share; of an edited line with the line that it was
#define EDIT_BAND 32	       // lines from where its hunk puts it, that an edited line is sought
#define COMPARED_BYTES 256     // of each edited line
#define MAX_FOLDERS 8	       // above a file, that may tell it from its namesakes
#define MAX_FILE_NAMESAKES 64  // files compared with each old one
#define LEAST_TOKENS_KEPT 0.7  // share of a line's tokens; with fewer, it was rewritten
#define MERELY_REFORMATTED 0.9 // share of its tokens that a reformatted definition keeps
#define MAX_DEFINITION_NAMESAKES 256 // definitions compared with each old one

// Functions whose names changed: match/renamed.c, ordinals.c and siblings.c.
#define NAME_WINDOW 12	    // new functions tried on each side of an old one, sorted by name
#define RENAMING_ROUNDS 3   // times that all methods are tried, at most
#define LEAST_BY_FILE 0.5   // likeness of code or lines that this enum rk_method needs
#define LEAST_BY_CLONE 0.15 // likewise for the other methods
#define LEAST_BY_SIGNATURE 0.2
#define LEAST_BY_LINES 0.3
#define LEAST_BY_BASE_NAME 0.4
#define LEAST_BY_CODE 0.9
#define LEAST_BY_SIMILAR_NAME 0.55
#define MAX_TRAIT_CALLEES 8	   // functions that lend a lambda or thunk their traits
#define LEAST_SIBLING_LIKENESS 0.3 // likeness, for two lambdas with different numbers
#define SAME_NAME_BONUS 0.05	   // likeness added for two with the same number
#define MAX_TRAIT_HOLDERS 16	   // siblings; a trait that more have proposes no pairs
#define MAX_SIBLING_OFFERS 32	   // pairs tried for each old sibling

// Links: match/links.c, callees.c, orphans.c, pieces.c and dispatch.c.
#define LEAST_FOR_NAMESAKES 0.1	 // quality of a link between functions of one name
#define LEAST_FOR_OTHERS 0.5	 // quality of a link between different names, or to an heir
#define LEAST_FOR_MOVED_CODE 0.4 // quality of a link to a part of a function
#define MAX_LINK_WAVES 24	 // steps from lead to lead; mutual inlining could go on for long
#define SCALING_SWEEPS 32	 // passes over the links to find their scales, at most
#define POINTER_LOOKBACK 16	 // instructions before a call, that are searched for its pointer
#define ORPHANED_SHARE 0.6	 // share of a scope's weight that is lost, before an heir is sought
#define LEAST_ORPHAN_INSNS 24	 // instructions in such a scope, and in its heir
#define LEAST_ORPHAN_LINES 4	 // lines that survive, to find an heir by them
#define ORPHAN_ROUNDS 3		 // levels of inner scopes that are tried if the outer is refused
#define LEAST_PIECE_BYTES 32	 // of unchanged lines, in a scope's only piece
#define LEAST_EDITED_PIECES 4	 // pieces of a scope, before one counts that was wholly edited
#define PIECE_ENTRY_WEIGHT 12.0F // vote weight of the old jumps into a piece
#define MAX_LINELESS_STEPS 4	 // blocks without lines that may lie between two pieces

// Block pairing: match/blocks.c. A feature weighs its instruction's weight times its own factor.
#define SHUFFLE_WEIGHT 0.25    // weight of a copy or spill, where a plain instruction has 1
#define STORE_WEIGHT 1.5       // weight of a store
#define TRANSFER_WEIGHT 3.0    // weight of a call or branch
#define PLACE_FACTOR 0.8       // for the place alone; with column, operation and operands it is 1
#define COLUMN_FACTOR 0.6      // for place and column
#define OPERATION_FACTOR 0.6   // for place and operation
#define LINE_FACTOR 0.8	       // for the line, whatever it is inlined into
#define OPERANDS_FACTOR 0.6    // for operation and operands, wherever they are
#define LEAST_ALONE 0.25       // likeness, for a pair that no paired neighbour supports
#define LEAST_VOUCHED 0.08     // likeness, for a pair that one does
#define RIVAL_PENALTY 0.5      // share of its best rival's likeness that a pair's priority loses
#define NEIGHBOUR_BONUS 0.3    // priority that a pair gains when its neighbours are paired
#define SAME_WAY_BONUS 0.15    // further priority, for successors on the same side of one test
#define MAX_FEATURE_HOLDERS 16 // old blocks; a feature that more have proposes no pairs
#define MAX_BLOCK_CANDIDATES 4 // old blocks that features propose for each new one
#define MAX_NEIGHBOURS 4       // blocks on each side, for all their pairs to be tried

// Votes: match/votes.c, median.c and branches.c. The factors multiply an instruction's weight.
#define OTHER_OPERANDS_VOTE 0.8 // factor if only the operands differ
#define LINE_VOTE 0.8		// factor if only the inline stack differs
#define CODE_VOTE 0.4		// factor if only code and block agree, and no line
#define UNMATED_VOTE 0.35	// factor if the place agrees, but not the block
#define AMBIGUOUS_VOTE 0.3	// factor if, besides, only order or the place says which
#define STRAY_VOTE 0.25		// factor if neither the inline stack nor the block agrees
#define NEARBY_VOTE 0.075	// factor for the count of some other instruction of the line
#define EDITED_VOTE 0.7		// further factor if the line was edited
#define ISOLATED_VOTE 0.3	// further factor if no neighbouring block agrees
#define MERGED_VOTE 0.6		// further factor if several old copies became one
#define COPY_FLOOR 0.02		// further factor for "no lower", if one became several
#define COPY_CEILING 0.6	// further factor for "no higher", likewise
#define LEAST_HANDLERS 8	// cases of a switch, for it to count as an interpreter's
#define EVERY_DISPATCH 0.9 // share of that switch's runs, for code that is part of the dispatch
#define PIECE_QUALITY 0.7F // quality of a piece that has all its lines, however little aligns
#define AGREEMENT 1.25	   // factor within which two counts agree
#define DISSENT 0.7	   // share of its weight that a disagreeing vote takes away
#define EQUALITY_CLUE 1.0  // likeness; what the same test for equality says about direction
#define ORDER_CLUE 0.25	   // likeness; for an ordering test, whose operands may be swapped
#define MATE_CLUE 0.25	   // likeness; for successors that are mates
#define CLEAR_CLUE 0.6	   // likeness; this much in all leaves no doubt

// Between architectures: match/flattened.c, switches.c and branches.c.
#define FLAT_LOOKBACK 24 // instructions at a block's end, that are searched for a select or test
#define MAX_FLATTENED 4	 // branches that one block may stand for
#define CHAINED_VOTE 0.1 // factor on a share, if one of the branches decides on more tests
#define MOST_TREE_STRAYS 0.1 // share of a table's runs whose cases a tree may lack, to get votes
#define TREE_SURE 0.45	     // confidence of a share in such a tree

// From the votes of all links to evidence: match/evidence.c.
#define HALF_SURE_WEIGHT 3.0   // vote weight that gives a confidence of one half
#define IDENTICAL_WEIGHT 30    // vote weight of a block in unchanged code
#define QUALITY_POWER 0.3      // power of a link's quality that its votes are multiplied by
#define ZERO_QUALITY_POWER 2.0 // further power, for a vote that a block never ran
#define SPARSE_ZERO 0.1	       // further factor for such a vote from a thin profile
#define CLOSE_QUALITY 0.8      // quality from which weak confidences are raised,
#define CLOSE_GAIN 4.0	       // by this factor,
#define CLOSE_SURE 0.11	       // up to this confidence
#define SHAPE_SURE 0.6	       // factor on the confidence of a share seen under another caller
#define ENTRY_SURE 0.8	       // confidence of a carried entry count

// Branch prediction: infer/predict.c.
#define LEARNING_RATE 0.08   // log-odds; the first step of a habit's weight
#define WORD_RATE 0.2	     // factor on that for words, which come in crowds
#define EPOCHS 2	     // passes over the examples
#define LEAST_TAUGHT 0.5     // confidence of a share that is learned from
#define MAX_LEARNED_ODDS 4.0 // log-odds that habits may add to the model's
#define EXPECTED_ODDS 4.0    // log-odds that __builtin_expect and the like add
#define DOOMED_CASE 0.0003   // factor on the odds of a switch's case that ends in a trap
#define LEAVING_CASE 0.15    // factor for one that leaves a loop

// Builds that were compiled with a profile: infer/predict.c and carry/prior_layout.c.
#define OPEN_ODDS (-1.0)      // log-odds above which nothing marks a jump as rare
#define MOSTLY_TAKEN 0.7      // share of its runs, for a jump to count as mostly taken
#define MOST_AGAINST 0.45     // share of the expected such jumps that a profiled layout has at most
#define LAYOUT_DEVIATIONS 1.0 // standard deviations by which it must be below that
#define OVER_LAYOUT_SHARE 0.9 // confidence of a carried share that counts against the layout
#define OVER_LAYOUT_COUNT 0.7 // confidence of a carried count that does
#define JUMP_SHARE 0.2	      // share of a branch's runs for the way that was not put next
#define LAYOUT_SURE 0.4	      // confidence of that share
#define LIKELY_WAY 0.6	      // share going straight on, from which a carried one agrees

// Edge probabilities: infer/odds.c.
#define FULL_TRUST 0.1	      // confidence from which an estimate overrules guesses
#define FULL_SHARE_TRUST 0.4  // confidence from which a carried share does
#define ROOM_SURE 0.025	      // confidence from which a ceiling turns runs away
#define OLD_CODE_ODDS 1.0     // log-odds in favour of a way into code with a sure count
#define NEW_CASE_SHARE 0.2    // share of its predicted runs that a switch's new case gets
#define COLD_ESCAPE 0.01      // chance that a block known to be cold runs after all
#define COLD_CALL_ESCAPE 0.15 // chance that a function which never ran is called after all
#define EVER_FACTOR 2.4	      // factor; an edge is likelier to be taken ever than in one run
#define LEAST_REACH 0.75      // chance of running at all, that a block of one run needs to be kept
#define HEAT_POWER 0.2	      // power of its count by which a hotter block needs less

// Inference: infer/infer.c, backing.c, balance.c and hubs.c. A cost is for each unit of flow, where
// 1 is that of leaving an estimate of full confidence.
#define INFERENCE_ROUNDS 2     // times that counts are spread and balanced, at most
#define GUESS_CONFIDENCE 0.01  // confidence of an edge's count that was only spread
#define PINNING_CONFIDENCE 0.3 // confidence of the blocks at both ends, from which it has
#define TIE_CONFIDENCE 0.001   // this confidence instead, and only breaks ties
#define SHARE_CONFIDENCE 0.4   // confidence added if its share was carried, at most
#define SHARE_UNANCHORED 0.15  // factor on that if its block has no estimate
#define WARM_CONFIDENCE 0.2    // confidence that a block ran, from which it gets a count of 1
#define WARM_REACH 2.0	       // times the least reach, that does the same for a guessed block
#define WARM_HINT 0.3	       // weight of a hint that does the same
#define MAX_TRIPS 1000.0       // trips of a guessed loop
#define DOUBTFUL_TRIPS 8.0     // trips of a loop with no likely way out
#define LOOP_SWEEPS 6	       // levels of nested loops whose trips are worked out
#define COVERED 1.5	       // times an estimate, up to which a count is said to be carried
#define UNWIND_COST 3.0	       // cost of leaving in a call, by an exception or longjmp
#define CAUGHT_COST 0.05       // the same in a function that caught some
#define LANDING_COST 1.0       // cost of arriving at a landing pad
#define DEAD_END_COST 2.0      // cost of leaving by a trap or a call that never returns
#define PHANTOM_COST 4.0       // cost of going on behind such a call
#define SLACK_SHARE 0.15       // share of an estimate by which it is cheap to move
#define RESERVE_SHARE 0.1      // last share of an estimate; zeroing a count is a large error,
#define RESERVE_COST 3.0       // so taking that share has this cost, which is at least 1
#define LEAST_HUB_DEGREE 8     // successors that the jumps of a hub share
#define LEAST_HUB_MEMBERS 3    // jumps in a hub
#define HUB_SCALINGS 8	       // times that its rows and columns are scaled

// Profiles that do not conserve flow: infer/repair.c and smooth.c, and carry/thin.c.
#define SPARSE_SHARE 0.3       // share of the blocks that ran; with more unbalanced, it is thin
#define LEAST_SMOOTHED 8       // unbalanced blocks, for smoothing to replace repair
#define RECORDED_FLOOR 1.0     // confidence that an edge ran no less than was recorded
#define RECORDED_CEILING 0.1   // confidence that it ran no more
#define MISSING_CEILING 0.15   // confidence that an edge without a record never ran
#define MANY_SAMPLES 10.0      // samples, from which a count is about as likely high as low
#define CALL_CONFIDENCE 3.0    // confidence of a call, which instrumentation counts directly
#define SMOOTHING_ROUNDS 12    // times that probabilities are refitted
#define PREDICTION_SAMPLES 0.5 // samples that a branch's prediction is worth
#define FIRST_RATE 0.1	       // samples that a loop starts with, beyond its own
#define FAINTEST 0.03	       // samples; an edge with less is taken never to run
#define FITTED_SURE 0.3F       // confidence of a fitted count
#define COARSE_SAMPLE 10       // count of one sample, below which fractions of it do not fit,
#define COARSE_GAIN 100	       // and the factor that all counts are then multiplied by
#define SURELY_OPAQUE 8.0      // samples of calls, with none inside, that make a function opaque

// Timer samples: infer/skid.c.
#define SKID_ROUNDS 4	   // times that costs and rates are fitted in turn
#define OUTLIER_TIMES 4.0  // times what its block suggests, that a stall may count for
#define OUTLIER_SLACK 4.0  // further samples for each unit of the block's cost
#define PRIOR_SAMPLES 20.0 // samples that keep a rare class near the usual cost
#define MOST_SAY 10.0	   // samples of one block that count in the costs of classes
#define LEAST_COST 0.1	   // cost of a class, where the usual instruction has 1
#define COARSE_SHARE 0.95  // share of samples at blocks' starts, if only blocks were recorded

// Counts along calls: carry/counting.c, evidence.c, reached.c and overrides.c.
#define STEPS_UP 3	   // times that callees bound their callers
#define MAX_CALL_WAVES 16  // calls down that counts travel after each step
#define MAX_REDONE 5	   // times that a function is inferred again, as in recursion
#define DRIFT 2.0	   // factor by which its calls must have changed for that
#define UNDERCOUNT 16.0	   // times its carried entries that calls must be, to scale it up
#define DESERTED 0.1	   // share of them that calls must fall below, to scale it down
#define DESERTED_LEFT 0.05 // share that it keeps even then, in case a caller was overlooked
#define CALL_CAUTION 0.5   // share of guessed calls that is followed, so that guesses fade
#define CALL_GROWTH 4.0	   // times the count that they grew from, for guessed calls at most
#define GUESS_LIMIT 0.1	   // share of the hottest old count, for any guess at most
#define HINTED_NEW 0.1	   // share of the calls that hints predict, for an uncalled new function
#define HINTED_OLD 0.01	   // the same for an old one that the old workload did not run
#define FAINT_CALLS 0.1	   // samples, at most, for an old function that a thin profile missed
#define RESCALED_SURE 0.5  // factor on an estimate's confidence when it is scaled up, at most
#define FEW_RUNS 4.0	   // entries at which that factor is halved
#define CALLEE_MARGIN 3.0  // times its callee's old count, that a new call site may make
#define HINTED_MARGIN 8.0  // the same for a site that a hint ran
#define CALLEE_SURE 0.05   // confidence of that ceiling
#define RAISED_ENTRY_SURE 0.005 // confidence in a guessed entry count, if callees ask for more
#define GUESS_GROWTH 8.0	// times the count that it grew from, for a guess at most
#define HINTED_GROWTH 100.0	// further times, in a function that a hint ran
#define NEARLY_ALL 0.9		// share of its entries, for a function to be only called directly
#define ENOUGH_SAMPLES 8.0	// samples of those calls; fewer may go missing by chance
#define LEAST_REACHED 0.15	// share of a new method's namesakes that pointers reached
#define OVERRIDE_CAUTION 0.25	// share of their typical calls that it gets; too hot harms more

// Callees bound their callers: carry/bounds.c.
#define OPEN_SHARE 0.5	       // share of a site's count that is not carried, for it to be open
#define SPARE_CALLS 0.25       // share of a callee's old count that new code may always add
#define TOO_MANY 2.0	       // times the calls that are left, from which guesses are lowered
#define TOO_FEW 0.85	       // share of the callee's count, below which they are raised
#define LEAST_MISSING 8.0      // runs or samples that are missing; fewer may be chance
#define LEAST_RAISED_SHARE 0.5 // share of the expected calls, for a site to be raised
#define MOST_RAISE 50.0	       // times its expected count, that a site may be raised to
#define LOOP_RAISE 1000.0      // the same in a loop, whose trips are hard to guess
#define BLIND_RAISE 1e6	       // the same where the old profiler could not see the caller
#define BOUND_SURE 0.2	       // confidence of a bound
#define UNTRIED_SHARE 0.3      // share of its function's calls, for a site without counts yet

// Hints: carry/hints.c and overrule.c.
#define GENEROSITY 3.0	      // factor by which a hint may run code less often and still be alike
#define CALLERS_WEIGHT 2.0    // blocks or lines that the callers' likeness counts for
#define LIKENESS_SWEEPS 8     // calls down that a likeness is handed
#define HINT_UNLIKE 0.3	      // likeness up to which a function gets no trust
#define HINT_ALIKE 0.7	      // likeness from which it gets full trust
#define HINT_NARROW 0.1	      // coverage up to which a hint gets no trust
#define HINT_BROAD 0.5	      // coverage from which it gets full trust
#define SAMPLED_TRUST 0.7     // factor on the trust in a hint that is a thin profile
#define MOST_HINT_WEIGHT 0.95 // weight of a hint against a prediction, at most
#define HALF_WEIGHT_RUNS 0.3  // runs of a branch in the hint, that give half of that
#define OPPOSITE 0.7	      // difference from which two shares contradict each other
#define HALF_SURE_RUNS 3.0    // runs in the hint that give half the confidence to overrule
#define SHARE_OVERRULED 0.8   // confidence of the surest carried share that a hint can drop
#define REFERENCE_SURE 0.15   // confidence of a block that others are judged by
#define WEAK_ESTIMATE 0.5     // share of the hint's confidence, below which less than that will do
#define ENOUGH_CALLS 8.0      // calls in the hint, to scale a function by its calls
#define MOST_BLENDED 0.6      // share of the way from a carried count to the hint's, at most
#define LEAST_OVERLAP 0.2     // overlap with the old profile, for a hint to be blended in at all
#define FULL_OVERLAP 0.6      // overlap for it to be blended in fully
#define FULL_NOVELTY 0.15     // share of the hint's weight that is on new code, likewise

// Line profiles: carry/lines/.
#define MAX_NAME_CANDIDATES 256 // functions compared by name with each old one
#define CLUE_BYTES 12		// of the source text at a column, that identify a part of a line
#define MAX_RELATIVES 16	// functions searched for the lambda that an instance was made for
#define NEIGHBOUR_LINES 64	// lines searched for a counted neighbour, in each direction
#define CASE_HALVINGS 3		// times that a switch's count is halved for a new case
#define LINES_ALIKE 0.6		// likeness from which a hint's function is believed
#define LINES_BROAD 0.3		// coverage from which a hint is
#define RARER_POWER 3.0		// power by which a line that ran less than a new one has less say
#define UNCALLED_SCALE 0.1	// share of the typical scale, for a new function that no line calls
#define SCALE_SWEEPS 32		// calls down that a scale is handed

// Counts from a layout: carry/layout_counts.c.
#define FOLLOWER_SHARE 0.8F // share of a branch's runs for the block that a cluster puts next
