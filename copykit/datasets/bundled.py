"""The tables that come with copykit and with scikit-learn."""

from importlib.resources import files

import pandas as pd

from copykit.errors import choose

_UCI = "UCI Machine Learning Repository"

#: Each table's name, and the credit due for it.
DATASETS = {
    "haberman": f"Haberman's Survival, by S. J. Haberman (1976), donated by Tjen-Sien Lim; {_UCI}.",
    "german_credit": f"Statlog German Credit, by Hans Hofmann, Universität Hamburg (1994); {_UCI}.",
    "iris": "Iris, by R. A. Fisher (1936); bundled with scikit-learn.",
    "wine": "Wine, by M. Forina and colleagues, donated by Stefan Aeberhard; bundled with scikit-learn.",
    "breast_cancer": "Wisconsin Diagnostic Breast Cancer, by W. H. Wolberg, W. N. Street and "
    "O. L. Mangasarian (1995); bundled with scikit-learn.",
    "digits": "Optical digits, by E. Alpaydin and C. Kaynak (1998); bundled with scikit-learn.",
}


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features and labels of a bundled table. `X.attrs["credit"]` names its makers.

    >>> X, y = load_dataset("haberman")
    >>> X.shape, sorted(y.unique())
    ((306, 3), ['died', 'survived'])
    """
    credit = choose("dataset", name, DATASETS)
    shipped = files(__package__) / "data" / f"{name}.csv"
    if shipped.is_file():
        with shipped.open("rb") as file:
            X = pd.read_csv(file, keep_default_na=False)
        y = X.pop(X.columns[-1])
    else:
        from sklearn import datasets  # slow to import, and reading a file does not need it

        bunch = getattr(datasets, f"load_{name}")(as_frame=True)
        X, y = bunch.data, pd.Series(bunch.target_names[bunch.target], name="target")
    X.attrs["credit"] = credit
    return X, y
