// Times Boost.Graph's random_spanning_tree in its fastest configuration: a compressed sparse row graph,
// property maps that are allocated once, and the faster of two generators. Graph construction is not timed.
//
// Usage: boost_driver FILE ROOT WEIGHTED SECONDS. FILE holds n and m, then m lines "u v weight".
// Prints the seconds per tree.
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/random_spanning_tree.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/taus88.hpp>
#include <chrono>
#include <fstream>
#include <iostream>

struct Arc { double weight; };
using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Arc,
                                                 boost::no_property, uint32_t, uint32_t>;

template <class Generator, class Weights>
double time_tree_sampling(const Graph& graph, uint32_t root, Weights weights, double budget_seconds) {
  Generator generator;
  std::vector<uint32_t> parent(num_vertices(graph));
  std::vector<boost::default_color_type> color(num_vertices(graph));
  const auto start = std::chrono::steady_clock::now();
  double elapsed = 0;
  long tree_count = 0;
  volatile uint32_t sink = 0;
  while (elapsed < budget_seconds || tree_count < 5) {  // One large tree is too noisy an estimate.
    for (long remaining_count = tree_count / 4 + 1; remaining_count > 0; --remaining_count, ++tree_count) {
      boost::random_spanning_tree(graph, generator, root, parent.data(), weights, color.data());
      sink = parent[tree_count % parent.size()];
    }
    elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return elapsed / tree_count;
}

template <class Weights>
double time_fastest_generator(const Graph& graph, uint32_t root, Weights weights, double budget_seconds) {
  return std::min(time_tree_sampling<boost::mt19937>(graph, root, weights, budget_seconds),
                  time_tree_sampling<boost::taus88>(graph, root, weights, budget_seconds));
}

int main(int, char** argv) {
  std::ifstream file(argv[1]);
  uint32_t vertex_count, edge_count, u, v;
  double weight;
  file >> vertex_count >> edge_count;
  std::vector<std::pair<uint32_t, uint32_t>> endpoints;
  std::vector<Arc> arcs;
  while (file >> u >> v >> weight) {
    endpoints.insert(endpoints.end(), {{u, v}, {v, u}});
    arcs.insert(arcs.end(), 2, {weight});
  }
  const Graph graph(boost::edges_are_unsorted_multi_pass, endpoints.begin(), endpoints.end(), arcs.begin(),
                    vertex_count);
  const uint32_t root = std::stoul(argv[2]);
  const double budget_seconds = std::stod(argv[4]);
  const boost::static_property_map<double> unit_weights(1.0);
  std::cout << (std::stoi(argv[3])
                    ? time_fastest_generator(graph, root, get(&Arc::weight, graph), budget_seconds)
                    : time_fastest_generator(graph, root, unit_weights, budget_seconds));
}
