"""Minimum cuts (Boykov and Kolmogorov 2004), and labelling by alpha-expansion (Boykov et al. 2001)."""

import warnings

import numpy as np
from numba import njit

# A node's `parent` is the arc that leads up its search tree, or one of these.
_FREE, _TERMINAL, _ORPHAN = -1, -2, -3
_FAR = 2**30
_MAX_SWEEPS = 20
_Arcs = tuple[np.ndarray, np.ndarray, np.ndarray]  # each arc's head, its reverse, and its capacity


def min_cut(gain: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The (n,) boolean x that minimises  -sum_i gain_i x_i + sum_e weights_e [x differs across edge e].

    `gain` is (n,), +inf or -inf for a node whose side is fixed; `edges` is (e, 2), each undirected edge once;
    `weights` is (e,), finite and not negative. Of equally good answers it gives the one with fewest True.
    """
    spare = np.array(gain, np.float64)
    edges = np.require(edges, np.int32, ["C", "W"]).reshape(-1, 2)
    weights = np.require(weights, np.float64, ["C", "W"])
    if len(edges) != len(weights) or (len(edges) and not 0 <= edges.min() <= edges.max() < len(spare)):
        raise ValueError("min_cut needs one weight an edge, and edges between existing nodes")
    if np.isnan(spare).any() or not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("min_cut needs gains that are numbers, and finite weights that are not negative")
    first = np.zeros(len(spare) + 1, np.int32)
    np.cumsum(np.bincount(edges.ravel(), minlength=len(spare)), out=first[1:])
    arcs = np.empty(edges.size, np.int32), np.empty(edges.size, np.int32), np.empty(edges.size)
    _link(edges, weights, first[:-1].copy(), arcs)
    source = spare > 0
    parent = np.where(spare != 0, _TERMINAL, _FREE).astype(np.int32)
    _push(first, arcs, spare, source, parent, np.zeros((5, len(spare) + 1), np.int32))
    return source & (parent != _FREE)


def potts_labels(costs: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Labels (n,) in 0..k-1 of low energy  sum_i costs[i, label_i] + sum_e weights_e [labels differ].

    `costs` is (n, k); inf forbids a label, and every node needs a finite one. Exact for two labels; for more,
    no move that switches any set of nodes to one label lowers the energy.
    """
    if costs.shape[1] == 2:
        return min_cut(costs[:, 0] - costs[:, 1], edges, weights).astype(np.intp)
    edges = np.reshape(edges, (-1, 2))
    labels, idle = costs.argmin(axis=1), 0
    # For each label, the nodes that may take it and the edges that touch them.
    able = [np.isfinite(column) for column in costs.T]
    touching = [np.flatnonzero(may[edges[:, 0]] | may[edges[:, 1]]) for may in able]
    for move in range(_MAX_SWEEPS * costs.shape[1]):
        label = move % costs.shape[1]
        movable = np.flatnonzero(able[label] & (labels != label))
        changed = _expand(costs, edges[touching[label]], weights[touching[label]], labels, movable, label)
        idle = 1 if changed else idle + 1
        if idle >= costs.shape[1]:
            return labels
    warnings.warn(f"alpha-expansion did not converge in {_MAX_SWEEPS} sweeps", RuntimeWarning, stacklevel=2)
    return labels


def _expand(
    costs: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    movable: np.ndarray,
    label: int,
) -> bool:
    """Switch the best subset of the `movable` nodes to `label`, in place; tells whether there was one."""
    place = np.full(len(labels), len(movable), np.int32)  # one more node stands for all that stay
    place[movable] = np.arange(len(movable))
    ends, (one, other) = place[edges], labels[edges].T
    # An edge's cost if neither end switches, only the first, or only the second; both switching costs 0.
    neither, first, second = weights * (one != other), weights * (other != label), weights * (one != label)
    gain = np.append(costs[movable, labels[movable]].astype(np.float64) - costs[movable, label], -np.inf)
    gain -= np.bincount(ends[:, 0], (first - neither - second) / 2, len(gain))
    gain -= np.bincount(ends[:, 1], (second - neither - first) / 2, len(gain))
    # The small toll keeps rounding from swapping equally good labels for ever.
    switch = min_cut(gain - 1e-6, ends, (first + second - neither) / 2)[:-1]
    labels[movable[switch]] = label
    return bool(switch.any())


@njit(cache=True, nogil=True)
def _link(edges: np.ndarray, weights: np.ndarray, slot: np.ndarray, arcs: _Arcs) -> None:
    """Lay out both arcs of every edge, grouped by the node that they leave."""
    head, sister, capacity = arcs
    for edge in range(len(edges)):
        one, other = edges[edge, 0], edges[edge, 1]
        forth = slot[one]
        slot[one] += 1
        back = slot[other]
        slot[other] += 1
        head[forth], head[back] = other, one
        sister[forth], sister[back] = back, forth
        capacity[forth] = capacity[back] = weights[edge]


@njit(cache=True, nogil=True)
def _push(
    first: np.ndarray,
    arcs: _Arcs,
    spare: np.ndarray,
    source: np.ndarray,
    parent: np.ndarray,
    work: np.ndarray,
) -> None:
    """Grow a search tree from each terminal, saturate a path where they meet, repair them, and repeat.

    `spare` is a node's unused capacity from the source (positive) or to the sink (negative), and `source`
    tells which tree holds it. It ends because every augmentation saturates an arc.
    """
    head, sister, capacity = arcs
    ring = len(spare) + 1
    active, is_active, orphans, stamp, depth = work[0], work[1], work[2], work[3], work[4]
    take = put = clock = 0
    for start in range(len(spare)):
        if parent[start] == _TERMINAL:
            active[put], is_active[start], depth[start] = start, 1, 1
            put += 1
    while take != put:
        node = active[take]
        bridge = -1
        if parent[node] != _FREE:
            for arc in range(first[node], first[node + 1]):
                along = arc if source[node] else sister[arc]
                if capacity[along] > 0:
                    near = head[arc]
                    if parent[near] == _FREE:
                        source[near], parent[near] = source[node], sister[arc]
                        stamp[near], depth[near] = stamp[node], depth[node] + 1
                        if not is_active[near]:
                            active[put], is_active[near] = near, 1
                            put = put + 1 if put + 1 < ring else 0
                    elif source[near] != source[node]:
                        bridge = along
                        break
                    elif stamp[near] <= stamp[node] and depth[near] > depth[node]:
                        parent[near], stamp[near], depth[near] = sister[arc], stamp[node], depth[node] + 1
        if bridge < 0:
            is_active[node] = 0
            take = take + 1 if take + 1 < ring else 0
            continue

        clock += 1
        adopted, orphaned = 0, _augment(bridge, arcs, spare, parent, orphans)
        while adopted != orphaned:
            orphan = orphans[adopted]
            adopted = adopted + 1 if adopted + 1 < ring else 0
            best_arc, best_depth = _FREE, _FAR
            for arc in range(first[orphan], first[orphan + 1]):
                near = head[arc]
                if parent[near] == _FREE or source[near] != source[orphan]:
                    continue
                if capacity[sister[arc] if source[orphan] else arc] <= 0:
                    continue
                # Climb to see whether `near` still hangs from the terminal, and how far below it.
                steps, above = 0, near
                while stamp[above] != clock and parent[above] >= 0:
                    steps, above = steps + 1, head[parent[above]]
                if stamp[above] != clock:
                    if parent[above] == _ORPHAN:
                        continue
                    stamp[above], depth[above] = clock, 1
                steps += depth[above]
                if steps < best_depth:
                    best_arc, best_depth = arc, steps
                while stamp[near] != clock:
                    stamp[near], depth[near] = clock, steps
                    steps, near = steps - 1, head[parent[near]]
            parent[orphan] = best_arc
            if best_arc != _FREE:
                stamp[orphan], depth[orphan] = clock, best_depth + 1
                continue
            for arc in range(first[orphan], first[orphan + 1]):
                near = head[arc]
                if parent[near] == _FREE or source[near] != source[orphan]:
                    continue
                if capacity[sister[arc] if source[orphan] else arc] > 0 and not is_active[near]:
                    active[put], is_active[near] = near, 1
                    put = put + 1 if put + 1 < ring else 0
                if parent[near] >= 0 and head[parent[near]] == orphan:
                    parent[near], orphans[orphaned] = _ORPHAN, near
                    orphaned = orphaned + 1 if orphaned + 1 < ring else 0


@njit(cache=True, nogil=True)
def _augment(bridge: int, arcs: _Arcs, spare: np.ndarray, parent: np.ndarray, orphans: np.ndarray) -> int:
    """Saturate the path through `bridge`. Lists the nodes cut from their parents and returns their number."""
    head, sister, capacity = arcs
    flow = capacity[bridge]
    for side in range(2):
        node = head[bridge if side else sister[bridge]]
        while parent[node] != _TERMINAL:
            flow = min(flow, capacity[parent[node] if side else sister[parent[node]]])
            node = head[parent[node]]
        flow = min(flow, abs(spare[node]))
    capacity[bridge] -= flow
    capacity[sister[bridge]] += flow
    count = 0
    for side in range(2):
        node = head[bridge if side else sister[bridge]]
        while parent[node] != _TERMINAL:
            above = head[parent[node]]
            along = parent[node] if side else sister[parent[node]]
            capacity[along] -= flow
            capacity[sister[along]] += flow
            if capacity[along] <= 0:
                parent[node], orphans[count] = _ORPHAN, node
                count += 1
            node = above
        spare[node] += flow if side else -flow
        if spare[node] == 0:
            parent[node], orphans[count] = _ORPHAN, node
            count += 1
    return count
