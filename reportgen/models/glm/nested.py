"""The likelihood-ratio test, which now lives in models/common/linear/nested.py."""

from reportgen.models.common.linear.nested import ratio_test, refit_without

__all__ = ["ratio_test", "refit_without"]
