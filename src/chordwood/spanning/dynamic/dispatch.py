"""The operations that the add-drop chains need, on either dynamic forest.

- `load_edges(forest, start)` copies a rooted forest, and `store_edges(forest, row)` lists the edges.
- `add_edge(forest, edges, edge, variate)` adds an edge and returns NO_CYCLE, unless the edge closes a cycle.
  It then drops and returns the cycle edge that the uniform `variate` selects by resistance, with the new
  edge ordered last.
- `cut_edge(forest, endpoints, edge)` removes an edge.
- `get_operation_count(forest)` returns the cumulative cost beyond a constant for each operation.
"""

from chordwood.jit.decorators import dispatch_by_type
from chordwood.spanning.dynamic import link_cut, parent_pointer
from chordwood.spanning.dynamic.link_cut import LinkCutForest
from chordwood.spanning.dynamic.parent_pointer import PointerForest

type DynamicForest = PointerForest | LinkCutForest

load_edges = dispatch_by_type({PointerForest: parent_pointer.load_edges, LinkCutForest: link_cut.load_edges})
store_edges = dispatch_by_type(
    {PointerForest: parent_pointer.store_edges, LinkCutForest: link_cut.store_edges}
)
add_edge = dispatch_by_type({PointerForest: parent_pointer.add_edge, LinkCutForest: link_cut.add_edge})
cut_edge = dispatch_by_type({PointerForest: parent_pointer.cut_edge, LinkCutForest: link_cut.cut_edge})
get_operation_count = dispatch_by_type(
    {PointerForest: lambda forest: forest.operation_count[0], LinkCutForest: lambda forest: 0}
)
