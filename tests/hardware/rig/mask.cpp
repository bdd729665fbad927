// For each line "enable seed address" of the input, prints a line of mask_top's masks.

#include <iostream>

#include "Vmask_top.h"

int main() {
  Vmask_top top;
  for (bool enable; std::cin >> enable >> top.seed_i >> top.address_i;) {
    top.enable_i = enable;
    top.eval();
    for (const auto mask : top.masks_o) std::cout << mask << ' ';
    std::cout << '\n';
  }
}
