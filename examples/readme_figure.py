"""Generate the figure at the top of the README. Requires scikit-learn for the wine data set."""

import io
from pathlib import Path

from matplotlib import pyplot
from PIL import Image
from sklearn.datasets import load_wine

import chordwood as cw

figure, (forest_ax, chordal_ax, network_ax) = pyplot.subplots(1, 3, figsize=(15, 5), width_ratios=[1, 1, 1.3])
figure.subplots_adjust(left=0.005, right=0.995, bottom=0.07, top=0.92, wspace=0.05)

lattice = cw.Graph.grid(32, 32, weight=0.8)
cw.plot_forest(lattice, cw.SpanningForests(lattice).sample(rng=0)[0], forest_ax)
forest_ax.set_title("A random spanning forest")

cw.plot_graph(cw.ChordalGraphs(32, max_treewidth=3).sample(rng=0)[0], chordal_ax)
chordal_ax.set_title("A random chordal graph")

wines = load_wine(as_frame=True).data.rename(columns={"od280/od315_of_diluted_wines": "OD280/OD315"})
cw.learn(wines.rename(columns=lambda name: name.replace("_", " ")), rng=0).plot(network_ax)
network_ax.set_title("A network learned from 178 wines")

# Quantizing to 256 colors reduces the file size.
buffer = io.BytesIO()
figure.savefig(buffer, dpi=130)
Image.open(buffer).convert("RGB").quantize().save(Path(__file__).parents[1] / "docs/images/chordwood.png")
