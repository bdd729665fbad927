"""When each word of an argument is on its ports: by the cycle, or by a handshake."""

from dataclasses import dataclass, field

from leaklab.sim.modules.wiring import Connection


@dataclass
class Transfer:
    connection: Connection
    after: "Transfer | None"
    taken: list[int] = field(default_factory=list)
    """The cycle in which each word so far passed."""

    @property
    def is_done(self) -> bool:
        return len(self.taken) == self.connection.table.words

    @property
    def hold(self) -> int | None:
        """For how many cycles a word stays, from the one in which it passes. None is for good."""
        table = self.connection.table
        stays = table.words == 1 and table.ready is None and table.role != "output"
        return table.hold or (None if stays else 1)

    def is_over(self, cycle: int) -> bool:
        return self.is_done and cycle >= self.taken[-1] + (self.hold or 1)

    def is_waiting(self, cycle: int) -> bool:
        """Its next word passes in this cycle, unless the design says no."""
        if self.is_done or cycle < (self.connection.table.start or 0):
            return False
        if self.taken:
            return cycle >= self.taken[-1] + (self.hold or 1)
        return self.after is None or self.after.is_over(cycle)

    def word(self, cycle: int) -> int | None:
        """The one of an input that is on the ports."""
        if self.is_waiting(cycle):
            return len(self.taken)
        stays = self.taken and (self.hold is None or cycle < self.taken[-1] + self.hold)
        return len(self.taken) - 1 if stays else None


def transfers_of(connections: list[Connection]) -> list[Transfer]:
    transfers: dict[str | None, Transfer] = {}
    for connection in connections:
        transfers[connection.name] = Transfer(connection, transfers.get(connection.table.after))
    return list(transfers.values())
