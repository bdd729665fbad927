// Compiled once for each instruction set, with LEAKLAB_PATH as its name.
#include "analysis/native/labels.h"
#include "analysis/native/powers.h"
#include "analysis/native/row_powers.h"
#include "analysis/native/sums.h"
#include "native/chacha.h"
#include "sim/native/evaluate.h"
#include "sim/timed/native/count.h"

#define LEAKLAB_QUOTE(name) #name
#define LEAKLAB_NAME(name) LEAKLAB_QUOTE(name)

namespace leaklab::LEAKLAB_PATH {

extern const VectorPath kPath;
const VectorPath kPath = {LEAKLAB_NAME(LEAKLAB_PATH),
                          random_planes,
                          transpose,
                          evaluate,
                          count_transitions,
                          add_sums,
                          choose_windows,
                          add_row_powers,
                          add_powers,
                          add_pairs,
                          add_labelled,
                          find_peaks};

}  // namespace leaklab::LEAKLAB_PATH
