"""The base of models that read every feature through bins."""

from dataclasses import replace

from reportgen.features.binning import BinLimits
from reportgen.features.bins import Binner
from reportgen.models.base import FittedModel


class BinnedModel(BinLimits, FittedModel):
    """A model that bins each column by the spec's binning for it, or else optimally within its own limits.

    Its `fit` finds the bins in `features.bins`.
    """

    bins_every_feature = True

    def adapt_binner(self, planned: Binner) -> Binner:
        if planned.table is not None:
            return planned
        limits = {key: value for key, value in self if key in BinLimits.model_fields}
        return replace(planned, options=planned.options.model_copy(update=limits))
