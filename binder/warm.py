"""Compile every kernel and build the font cache, so that a student's first click is quick."""

import copykit as ck
from copykit.classifiers import PORTFOLIO, TODAYS

X, y = ck.load_dataset("iris")
ck.evolve_labels(X, favor="knn", against=[name for name in PORTFOLIO if name != "knn"], effort=0.05)
ck.evolve_dataset(favor="cart", against="lda", n_samples=100, effort=0.05)
ck.evolve_dataset(favor="knn", against=list(TODAYS), n_samples=100, effort=0.02)
ck.meta_features(X, y)
model, space, X_test, _ = ck.train_original(X, y)
ck.plots.plot_queries(ck.audit(model, space, X=X_test, budget=1_000).copy).to_png()
