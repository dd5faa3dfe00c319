"""An exact Sokoban solver that shares no code with the rules, to check generated and bundled levels."""

from heapq import heappop, heappush


def solve_level(level):
    """Return the actions of a shortest solution, or None if there is none."""
    text, width = "".join(level.rows), level.shape[1]
    offsets = -width, width, -1, 1
    # The fewest pushes from each cell to a target. A box on any other cell is deadlocked.
    distances = {index: 0 for index, kind in enumerate(text) if kind in ".*+"}
    for cell in (queue := list(distances)):
        for offset in offsets:
            if cell + offset not in distances and text[cell + offset] != "#" and text[cell + 2 * offset] != "#":
                distances[cell + offset] = distances[cell] + 1
                queue.append(cell + offset)
    boxes = frozenset(index for index, kind in enumerate(text) if kind in "$*")
    if not boxes <= distances.keys():
        return None
    heap = [(0, sum(map(distances.get, boxes)), b"", max(text.find("@"), text.find("+")), boxes)]
    visited = set()
    while heap:
        _, remaining, actions, player, boxes = heappop(heap)
        if not remaining:
            return list(actions)
        if (player, boxes) in visited:
            continue
        visited.add((player, boxes))
        for action, offset in enumerate(offsets):
            cell, beyond, next_boxes, estimate = player + offset, player + 2 * offset, boxes, remaining
            if cell in boxes:
                if beyond in boxes or beyond not in distances:
                    continue
                next_boxes, estimate = boxes - {cell} | {beyond}, remaining + distances[beyond] - distances[cell]
            if text[cell] != "#" and (cell, next_boxes) not in visited:
                heappush(heap, (len(actions) + 1 + estimate, estimate, actions + bytes([action]), cell, next_boxes))
    return None
