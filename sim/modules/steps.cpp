// Applies one input vector after another to the wrapper that verilator.py writes.
#include <cstring>

#include "Vleaklab_ports.h"

extern "C" __attribute__((visibility("default"))) void run_steps(const char* inputs, char* outputs,
                                                                 size_t steps) {
  VerilatedContext context;
  Vleaklab_ports top(&context);
  for (size_t step = 0; step < steps; step++) {
    std::memcpy(top.inputs.data(), inputs + step * sizeof top.inputs, sizeof top.inputs);
    top.eval();
    std::memcpy(outputs + step * sizeof top.outputs, top.outputs.data(), sizeof top.outputs);
  }
}
