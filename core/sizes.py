"""What `leaklab area` measured. That takes minutes, so reports quote it."""

from typing import NamedTuple


class Size(NamedTuple):
    luts: int
    flip_flops: int


METHOD = "the bare core on an Artix-7, as Yosys 0.71 synthesised it"
SIZES = {
    "base": Size(4041, 1894),
    "area": Size(4102, 1939),
    "latency": Size(5176, 2222),
    "isolated": Size(4459, 2076),
}
