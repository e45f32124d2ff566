"""An ONNX graph, with the methods and attributes of a scikit-learn classifier."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import listing, needing_extra, quote

TYPES = {"float": np.float32, "double": np.float64, "int64": np.int64, "int32": np.int32, "bool": np.bool_}
FATAL_ONLY = 4  # errors arrive as exceptions, and need not be logged too


class OnnxModel:
    """It takes one input for each feature, or else all features in one matrix, which has no names."""

    def __init__(self, content: bytes) -> None:
        with needing_extra("onnx", "An ONNX file"):
            import onnx
            import onnxruntime
        self._content, graph = content, onnx.load_model_from_string(content).graph
        if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in graph.initializer):
            raise ValueError("its weights are in other files. Save it as one file")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, FATAL_ONLY
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._inputs, self._output = self._session.get_inputs(), _probabilities(self._session.get_outputs())
        self._one_matrix = len(self._inputs) == 1 and self._inputs[0].shape[1:] not in ([], [1])
        self.feature_names_in_ = None if self._one_matrix else [each.name for each in self._inputs]

        def listed(prefix: str) -> list[list[Any]]:
            found = (each for node in graph.node for each in node.attribute if each.name.startswith(prefix))
            return [[*(text.decode() for text in each.strings), *each.ints] for each in found]

        self.classes_ = next(filter(None, listed("classlabels_")), None)
        self.categories_ = listed("cats_strings")

    def __reduce__(self) -> tuple[type["OnnxModel"], tuple[bytes]]:
        return OnnxModel, (self._content,)

    def predict_proba(self, frame: pd.DataFrame) -> Any:
        feed = {each.name: _tensor(frame if self._one_matrix else frame[[each.name]], each) for each in self._inputs}
        [found] = self._session.run([self._output], feed)
        return pd.DataFrame(found, columns=self.classes_).to_numpy() if isinstance(found, list) else found


def _probabilities(outputs: list[Any]) -> str:
    numeric = [each.name for each in outputs if "float" in each.type or "double" in each.type]
    named = [name for name in numeric if "prob" in name.lower()] or numeric
    if len(named) != 1:
        raise ValueError(f"it must have one output of probabilities; found {listing(each.name for each in outputs)}")
    return str(named[0])


def _tensor(frame: pd.DataFrame, wanted: Any) -> Any:
    kind = wanted.type.removeprefix("tensor(").removesuffix(")")
    if kind == "string":
        values = frame.astype("str").fillna("").to_numpy(object)
    elif kind not in ("float", "double") and frame.isna().any(axis=None):
        raise ValueError(f"its input {quote(wanted.name)} takes whole numbers, and cannot take missing values")
    else:
        values = frame.to_numpy(TYPES.get(kind, np.float32))
    return values[:, 0] if len(wanted.shape) == 1 else values
