"""Biconnected components (blocks), by Hopcroft and Tarjan's depth-first search in O(n + m)."""

import numpy as np

from chordwood.graph.topology import Adjacency, Topology, build_adjacency
from chordwood.jit.decorators import jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.utils.typing import NO_INDEX, IntArray


def compute_block_labels(topology: Topology) -> IntArray:
    """Return the block index of each edge of a graph without self-loops."""
    labels = np.full(topology.edge_count, NO_INDEX, np.int32)
    workspace = np.zeros((5, topology.vertex_count), np.int32)
    _label_blocks(topology.get_cached_value(build_adjacency), workspace, np.empty_like(labels), labels)
    return labels


@jit_kernel
def _label_blocks(arcs: Adjacency, workspace: IntArray, edge_stack: IntArray, labels: IntArray) -> None:
    # Depths start at 1, so that 0 marks an unvisited vertex.
    depth, lowpoint, next_arc = workspace[0], workspace[1], workspace[2]
    path, parent_edge = workspace[3], workspace[4]
    block_count = stack_size = 0
    for root in range(len(depth)):
        if depth[root]:
            continue
        path[0], depth[root], lowpoint[root], parent_edge[root], path_length = root, 1, 1, NO_INDEX, 1
        while path_length:
            vertex = path[path_length - 1]
            arc = arcs.indptr[vertex] + next_arc[vertex]
            if arc < arcs.indptr[vertex + 1]:
                next_arc[vertex] += 1
                poll_interrupt(arc, 1)
                neighbor, edge = arcs.neighbors[arc], arcs.edge_ids[arc]
                if depth[neighbor] > path_length or edge == parent_edge[vertex]:
                    continue
                edge_stack[stack_size] = edge
                stack_size += 1
                if depth[neighbor]:
                    lowpoint[vertex] = min(lowpoint[vertex], depth[neighbor])
                else:
                    path[path_length], parent_edge[neighbor] = neighbor, edge
                    path_length += 1
                    depth[neighbor] = lowpoint[neighbor] = path_length
                continue
            path_length -= 1
            if path_length and lowpoint[vertex] >= path_length:
                while labels[parent_edge[vertex]] == NO_INDEX:
                    stack_size -= 1
                    labels[edge_stack[stack_size]] = block_count
                block_count += 1
            elif path_length:
                parent = path[path_length - 1]
                lowpoint[parent] = min(lowpoint[parent], lowpoint[vertex])
