"""Meta-features beside pymfe's, where the definitions agree, and their time on long tables.

pymfe needs the GPL igraph, so it is no dependency: `make bench-features` installs it in an environment of its own.
"""

import json
import subprocess

import pandas as pd

import copykit as ck
from copykit.portfolio import standardise
from tests.benchmarks.tables import load
from tests.benchmarks.timing import seconds

PYMFE = """
import json, sys, warnings, numpy as np
from pymfe.complexity import MFEComplexity as C
from pymfe.info_theory import MFEInfoTheory as I
from scipy.spatial.distance import cdist
warnings.simplefilter("ignore")
Z, codes, y = map(np.array, json.load(sys.stdin))
distances = cdist(Z, Z)
print(json.dumps({
    "class_entropy": I.ft_class_ent(y) / np.log2(len(set(y))),
    "mutual_information": np.mean(I.ft_mut_inf(codes, y)),
    "F3": np.mean(C.ft_f3(Z, y)),
    "F4": np.mean(C.ft_f4(Z, y)),
    "N1": C.ft_n1(Z, y, norm_dist_mat=distances),
    "N3": np.mean(C.ft_n3(Z, y, norm_dist_mat=distances)),
}))
"""

if __name__ == "__main__":
    rows = {}
    for name in ["wine", "breast_cancer", "pima", "saheart", "vehicle1", "newthyroid"]:
        X, y = load(name)
        X = X.select_dtypes("number")
        codes, labels = X.apply(pd.cut, bins=6, labels=False), pd.factorize(y)[0]
        given = json.dumps([standardise(X).tolist(), codes.to_numpy().tolist(), labels.tolist()])
        theirs = pd.Series(
            json.loads(
                subprocess.check_output([".peers/pymfe/bin/python", "-c", PYMFE], input=given, text=True)
            )
        )
        ours = ck.meta_features(X, y)
        ours["mutual_information"] = ck.meta_features(codes, y)[
            "mutual_information"
        ]  # the two bin differently
        rows[name] = (ours - theirs)[theirs.index]
    print("copykit minus pymfe", pd.DataFrame(rows).T.round(4).to_string(), sep="\n")
    for n, d, k in [(5_000, 20, 2), (50_000, 20, 2), (50_000, 100, 20), (500_000, 20, 2)]:
        X, y = ck.make_gaussian_classes(n, d, k, random_state=0)
        print(f"{n:,} x {d}, {k} classes: {seconds(lambda X=X, y=y: ck.meta_features(X, y)):.2f} s")
