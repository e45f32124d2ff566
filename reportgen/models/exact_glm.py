"""statsmodels' binomial GLM, with a likelihood that stays exact in the tails.

statsmodels clips probabilities near 0 and 1. One outlying income can then make its likelihood flat where its
gradient is not, and the fit stops at a wrong answer. Importing this module loads statsmodels.
"""

from typing import Any

import numpy as np
from statsmodels.genmod.families import Binomial, links
from statsmodels.genmod.generalized_linear_model import GLM

from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.links import Likelihood, Link, expected_curvature, likelihood

_LINKS = {"logit": links.Logit, "probit": links.Probit, "cloglog": links.CLogLog}


class ExactGlm(GLM):  # type: ignore[misc]
    def __init__(self, event: Bools, design: Floats, mass: Floats, link: Link) -> None:
        super().__init__(event.astype(float), design, Binomial(_LINKS[link]()), freq_weights=mass, hasconst=True)
        self._event, self._link = event, link
        self._last: tuple[bytes, Likelihood] | None = None

    def _at(self, params: Floats) -> Likelihood:
        # The optimiser asks for the value, the gradient and the Hessian at each point in turn.
        if self._last is None or self._last[0] != params.tobytes():
            self._last = params.tobytes(), likelihood(self._link, self.exog @ params, self._event)
        return self._last[1]

    def loglike(self, params: Floats, scale: Any = None) -> float:
        return float(self.freq_weights @ self._at(params).log)

    def score_factor(self, params: Floats, scale: Any = None) -> Floats:
        return np.asarray(self.freq_weights * self._at(params).slope)

    def hessian_factor(self, params: Floats, scale: Any = None, observed: bool = True) -> Floats:
        if observed or self._link == "logit":  # where the two are equal
            return np.asarray(self.freq_weights * self._at(params).curvature)
        return np.asarray(self.freq_weights * expected_curvature(self._link, self.exog @ params))
