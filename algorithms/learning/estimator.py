"""What the three estimators share."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from ..runtime.feedback import InputError, listed
from ..runtime.options import Options, describe_settings


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose keyword arguments are the settings of an options record, in lower case.

    A subclass names its `options_type` and defines `fit` and `to_bytes`. The settings are described once, in the
    record, and from there they reach the constructor's signature and the docstring, where it says `{settings}`.
    """

    options_type: ClassVar[type[Options]]

    def __init_subclass__(cls, **details: Any) -> None:
        super().__init_subclass__(**details)
        defaults = {name.lower(): default for name, (_, default) in cls.options_type.settings().items()}

        def __init__(self: Estimator, **settings: Any) -> None:
            if unknown := sorted(settings.keys() - defaults.keys()):
                raise InputError(f"{cls.__name__} has no settings called {listed(unknown)}.")
            for name, value in (defaults | settings).items():
                setattr(self, name, value)

        # scikit-learn finds an estimator's settings in its constructor's signature.
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=v) for name, v in defaults.items()]
        itself = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        __init__.__signature__ = inspect.Signature([itself, *keywords])  # type: ignore[attr-defined]
        cls.__init__ = __init__  # type: ignore[method-assign, assignment]
        cls.__doc__ = describe_settings(cls.__doc__, cls.options_type)

    @classmethod
    def from_options(cls, options: Options) -> Any:
        """An unfitted estimator with the settings of a record, such as a tool makes from its parameters."""
        names = cls.options_type.settings()
        return cls(**{name.lower(): value for name, value in options.flat().items() if name in names})

    def options(self) -> Any:
        """The settings as a record. As in scikit-learn, they are checked when they are used."""
        return self.options_type.of(**self.get_params())

    def to_bytes(self) -> bytes:
        """The fitted model, as the contents of a model file."""
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a file that `load` and the tool `applymodel` can read.

        Parameters
        ----------
        path : str or Path
            Where to write it, usually with the extension `.safetensors`.
        """
        Path(path).write_bytes(self.to_bytes())
