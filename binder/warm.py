"""Compile every kernel and build the font cache, so that a student's first click is quick."""

import copykit as ck
from copykit.classifiers import PORTFOLIO

X, y = ck.load_dataset("iris")
ck.evolve_labels(X, favor="knn", against=[name for name in PORTFOLIO if name != "knn"], effort=0.05)
ck.evolve_dataset(favor="cart", against="lda", n_samples=100, effort=0.05)
ck.meta_features(X, y)
model, space, *_ = ck.train_original(X, y)
ck.plots.plot_queries(ck.copy_classifier(model, space, n_queries=100)).to_png()
