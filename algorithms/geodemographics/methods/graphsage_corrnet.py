"""GraphSAGE's embedding, joined with the variables by CorrNet."""

from .corrnet import Joined
from .graphsage import RECIPE

_method = Joined(RECIPE)
fit, apply = _method.fit, _method.apply
