"""Sample spanning forests of a real graph, and learn a network from a real table."""

import networkx
from sklearn.datasets import load_wine

import chordwood as cw

forests = cw.SpanningForests(networkx.les_miserables_graph())
samples = forests.sample(1000, rng=0)
print(forests, samples, sep="\n")

graph, frequencies = forests.graph, samples.edge_frequencies()
print("\nThe most frequent edges between characters of Les Misérables:")
for edge in frequencies.argsort()[:-6:-1]:
    source, target = (graph.vertices[vertex] for vertex in graph.edges[edge])
    print(f"  {frequencies[edge]:.0%}  {source} and {target}")
print("Mean number of trees per forest:", samples.mean(graph.vertex_count - samples.edge_counts))

print("\nConditional dependencies among 13 measurements of 178 Italian wines:\n")
print(cw.learn(load_wine(as_frame=True).data, rng=0).summary())
