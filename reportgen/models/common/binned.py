"""The base of models that read every feature through bins."""

from collections.abc import Mapping
from dataclasses import replace

from reportgen.data.rows import Rows
from reportgen.features.binning import BinLimits
from reportgen.features.bins import Binner, Bins
from reportgen.models.base import FittedModel, Predictor


class BinnedModel(BinLimits, FittedModel):
    """A column gets the spec's binning for it, or else optimal bins within the model's own limits."""

    def binner(self, planned: Binner) -> Binner:
        if planned.table is not None:
            return planned
        limits = {key: getattr(self, key) for key in BinLimits.model_fields}
        return replace(planned, options=planned.options.model_copy(update=limits))

    def fit_bins(self, rows: Rows, bins: Mapping[str, Bins]) -> Predictor:
        """Takes the place of `fit`. The bins were learned before any balancing of these rows."""
        raise NotImplementedError
