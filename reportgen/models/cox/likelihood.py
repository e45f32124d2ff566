"""Cox's partial likelihood as a statsmodels model. Importing this module loads statsmodels.

Its own PHReg takes neither weights nor counts, and loops over rows and event times in Python.
"""

from statsmodels.base.model import LikelihoodModel

from reportgen.stats.estimates import Floats
from reportgen.stats.hazards import Partial, RiskSets


class WeightedCox(LikelihoodModel):  # type: ignore[misc]
    def __init__(self, sets: RiskSets, design: Floats) -> None:
        super().__init__(sets.last, design, hasconst=False)
        self._sets = sets
        self._last: tuple[bytes, Partial] | None = None

    def at(self, params: Floats) -> Partial:
        # The optimiser asks for the value, the gradient and the Hessian at each point in turn.
        if self._last is None or self._last[0] != params.tobytes():
            self._last = params.tobytes(), Partial(self._sets, self.exog, params)
        return self._last[1]

    def loglike(self, params: Floats) -> float:
        return self.at(params).log

    def score(self, params: Floats) -> Floats:
        return self.at(params).score()

    def hessian(self, params: Floats) -> Floats:
        return -self.at(params).information()
