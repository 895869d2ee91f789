"""XGBoost and LightGBM models. Treelite reads the trees of both."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.ensemble import Tree
from core.errors import HardsightError
from core.models.own.parts import CategorySplit, Forest, NotConvertibleError, Parts, logit_forest
from core.models.own.predictor import Answer, Predictor, Wants, from_logits, library, plain
from core.records import Array

_CATEGORICAL_NODE = 2  # Treelite's codes
_LESS_THAN = 2
_LOGIT_LINKS = ("sigmoid", "softmax", "max_index")


@dataclass(frozen=True)
class Booster:
    library: str
    columns: tuple[str, ...]
    width: int
    categorical: dict[int, Wants]
    predict: Callable[[Any], Array]  # probabilities
    treelite_model: Callable[[Any], Any]  # given Treelite's frontend
    precision: type
    absent: float  # what an entry that a sparse matrix lacks stands for

    def predictor(self) -> Predictor:
        def predict(frame: Any) -> Answer:
            is_frame = self.columns or self.categorical
            return Answer(self.predict(frame if is_frame else frame.to_numpy(float)))

        return Predictor(
            self.library,
            predict,
            self.columns,
            self.width,
            self.categorical,
            Wants("number"),
            parts=lambda: Parts(self.matrix, self.forest()),
        )

    def matrix(self, table: Any) -> Array:
        """The values that its trees compare: categories by code, in the library's precision."""
        import pandas as pd
        from scipy import sparse

        if sparse.issparse(table):
            entries = table.tocoo()
            table = np.full(table.shape, self.absent)
            table[entries.row, entries.col] = entries.data
        elif isinstance(table, pd.DataFrame) and self.categorical:
            table = table.copy()
            for place, wants in self.categorical.items():
                codes = pd.Index(wants.categories).get_indexer(table.iloc[:, place].astype(object))
                table.isetitem(place, np.where(codes < 0, np.nan, codes))
        return np.asarray(table, float).astype(self.precision).astype(float)

    def forest(self) -> Forest:
        treelite = library("treelite", "Treelite")
        model = self.treelite_model(treelite.frontend)
        header = model.get_header_accessor().get_field
        if header("postprocessor") not in _LOGIT_LINKS or header("leaf_vector_shape").prod() > 1:
            raise NotConvertibleError("its trees do not add up to one logit a class")
        trees = []
        splits = {}
        for index, output in enumerate(header("class_id")):
            tree, splits[index] = _tree(model.get_tree_accessor(index).get_field, int(output))
            trees.append(tree)
        base = np.array(header("base_scores"))
        scale = float(header("sigmoid_alpha")[0])
        if header("average_tree_output")[0]:
            scale *= len(base) / len(trees)
        return logit_forest(trees, base, splits, scale)


def booster_of(model: Any) -> Booster | None:
    """For either library's booster, or its scikit-learn wrapper."""
    packages = {each.__module__.split(".")[0] for each in type(model).__mro__}
    if "xgboost" in packages:
        is_wrapper = hasattr(model, "get_booster")
        return _xgboost(model.get_booster() if is_wrapper else model, is_wrapper)
    if "lightgbm" in packages:
        return _lightgbm(getattr(model, "booster_", model))
    return None


def read_xgboost(content: bytes) -> Predictor:
    booster = library("xgboost", "XGBoost").Booster()
    booster.load_model(bytearray(content))
    booster.set_param("nthread", 1)
    return _xgboost(booster, booster.attr("scikit_learn") is not None).predictor()


def read_lightgbm(content: bytes) -> Predictor:
    text = content.decode()
    if "end of parameters" not in text:
        raise ValueError("it is cut short")
    # Given the sizes, LightGBM parses on threads, where a damaged tree ends the process.
    text = re.sub(r"^tree_sizes=.*\n", "", text, count=1, flags=re.M)
    return _lightgbm(library("lightgbm", "LightGBM").Booster(model_str=text)).predictor()


def _xgboost(booster: Any, stops_early: bool) -> Booster:
    """With `stops_early` it ends at its best round, as XGBClassifier does and Booster does not."""
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if not objective.startswith(("binary:", "multi:", "reg:logistic")):
        raise HardsightError(f"The model is no classifier: its objective is {objective}.")
    types = booster.feature_types or ()
    stored = booster.get_categories(export_to_arrow=True) if "c" in types else None
    known = [] if stored is None or stored.empty() else stored.to_arrow()
    categorical = {
        place: Wants("category", plain(known[place][1].to_pylist())) if known else Wants("code")
        for place, kind in enumerate(types)
        if kind == "c"
    }
    best = booster.attr("best_iteration") if stops_early else None
    rounds = (0, 0 if best is None else int(best) + 1)

    def predict(table: Any) -> Array:
        rows = library("xgboost", "XGBoost").DMatrix(table, enable_categorical=True, nthread=1)
        return from_logits(booster.predict(rows, output_margin=True, iteration_range=rounds))

    def treelite_model(frontend: Any) -> Any:
        model = json.loads((booster[: rounds[1]] if rounds[1] else booster).save_raw("json"))
        trees = model["learner"]["gradient_booster"]
        trees.get("gbtree", trees)["model"].pop("cats", None)  # Treelite refuses the names
        return frontend.from_xgboost_json(json.dumps(model))

    columns = tuple(booster.feature_names or ())
    width = booster.num_features()
    return Booster(
        "XGBoost", columns, width, categorical, predict, treelite_model, np.float32, absent=np.nan
    )


def _lightgbm(booster: Any) -> Booster:
    text = booster.model_to_string()
    objective = re.search(r"^objective=(\S+)", text, re.M)
    if objective and not objective[1].startswith(("binary", "multiclass", "cross_entropy")):
        raise HardsightError(f"The model is no classifier: its objective is {objective[1]}.")
    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", text, re.M)
    places = sorted(map(int, listed[1].split(","))) if listed else []
    known = booster.pandas_categorical or []
    if known and len(known) != len(places):
        raise HardsightError(
            "The model does not say which columns its lists of categories belong to. Give it as a "
            "function that prepares the columns and calls it."
        )
    categorical = {
        place: Wants("category", plain(each)) for place, each in zip(places, known, strict=False)
    }
    columns = tuple(booster.feature_name())
    return Booster(
        "LightGBM",
        () if columns[0] == "Column_0" else columns,
        len(columns),
        categorical,
        lambda table: booster.predict(table, num_threads=1),
        lambda frontend: _lightgbm_trees(frontend, booster, text),
        np.float64,
        absent=0.0,
    )


def _lightgbm_trees(frontend: Any, booster: Any, text: str) -> Any:
    if "[zero_as_missing: 1]" in text or "is_linear=1" in text:
        raise NotConvertibleError("it has linear leaves, or takes 0 for a missing value")
    return frontend.from_lightgbm(booster)


def _tree(field: Callable[[str], Array], output: int) -> tuple[Tree, dict[int, CategorySplit]]:
    threshold = field("threshold").astype(float)
    tree = Tree(
        output,
        left=field("cleft").copy(),
        right=field("cright").copy(),
        column=field("split_index").copy(),
        threshold=np.where(field("cmp") == _LESS_THAN, np.nextafter(threshold, -np.inf), threshold),
        missing_right=field("default_left") == 0,
        value=field("leaf_value").astype(float),
    )
    splits = {}
    for node in np.flatnonzero(field("node_type") == _CATEGORICAL_NODE).tolist():
        span = slice(field("category_list_begin")[node], field("category_list_end")[node])
        goes_left = not field("category_list_right_child")[node]
        splits[node] = CategorySplit(field("category_list")[span].astype(float), goes_left)
    return tree, splits
