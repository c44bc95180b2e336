"""What waits to be sent, most urgent first, and the budget that it must keep to."""

from collections.abc import Hashable, Iterator

from mrl_ros.team.packets import MAX_CONTENT, Beat, Chunk, Entry, Item, Want, Whereabouts, item_bytes, packet_bytes

HEADERS = 160  # bytes that Ethernet, IP, UDP and DDS add to a packet
BURST = 1.0  # seconds of the budget that can be saved up
MAX_WAITING = 2000  # items; what is dropped will be asked for again
URGENCY = {Beat: 0, Whereabouts: 0, Want: 0, Entry: 1, Chunk: 2}

Addressee = int | None  # a teammate's track, or None for all


class Outbox:
    def __init__(self, sender: int, bandwidth: float) -> None:
        self._sender, self.bandwidth = sender, bandwidth
        self._waiting: dict[tuple[Addressee, type, Hashable], Item] = {}
        self._credit, self._credited = 0.0, -float("inf")
        self.spent = 0  # bytes, with the headers and a copy for each receiver

    def put(self, to: Addressee, name: Hashable, item: Item) -> None:
        """It replaces a waiting item of that name, so asking twice gets no more."""
        if len(self._waiting) < MAX_WAITING or not URGENCY[type(item)]:
            self._waiting[to, type(item), name] = item

    def packets(self, now: float, teammates: int) -> Iterator[tuple[Addressee, bytes]]:
        """The last one may overdraw the budget, which then has to recover."""
        self._credit = min(self._credit + (now - self._credited) * self.bandwidth, BURST * self.bandwidth)
        self._credited = now
        order = sorted(self._waiting, key=lambda name: URGENCY[name[1]])
        while self._waiting and self._credit > 0:
            to, items, room = order[0][0], [], MAX_CONTENT
            for name in [name for name in order if name[0] == to]:
                if len(data := item_bytes(self._waiting[name])) > room:
                    break
                items.append(data)
                room -= len(data)
                del self._waiting[name]
            order = [name for name in order if name in self._waiting]
            packet = packet_bytes(self._sender, items)
            cost = (len(packet) + HEADERS) * (max(teammates, 1) if to is None else 1)
            self._credit, self.spent = self._credit - cost, self.spent + cost
            yield to, packet
