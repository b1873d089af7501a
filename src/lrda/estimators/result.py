"""What a fitted method says about its fit, in one type for all methods."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Result:
    """Each field is the attribute of its name and an underscore, or None if the method has none."""

    n_features_in: int | None
    feature_names_in: np.ndarray | None
    transduction_proba: np.ndarray | None
    estimated_accuracy: float | None
    estimated_accuracy_range: tuple[float, float] | None
    source_accuracy: float | None
    estimated_error: float | None
    source_error: float | None
    source_spread: float | None
    verdict: str | None
    verdict_reasons: list[str] | None
    changed_features: list[str] | list[int] | None
    shift_before: float | None
    shift_after: float | None
    looks_unknown: np.ndarray | None
    unknown_score: np.ndarray | None
    feature_shift: np.ndarray | None
    residual_weights: np.ndarray | None
    history: dict[str, Any] | None
    view: str | None

    @classmethod
    def of(cls, model: object) -> Self:
        found: dict[str, Any] = {
            field.name: getattr(model, f"{field.name}_", None) for field in fields(cls)
        }
        return cls(**found)


def drivers_of(model: object) -> np.ndarray | None:
    """One row for each class, or one for an outcome. Apart from `Result`, since they take time."""
    from sklearn.base import is_regressor

    drivers = getattr(model, "drivers_" if is_regressor(model) else "class_drivers_", None)
    return None if drivers is None else np.atleast_2d(drivers)


def unknown_name(model: Any) -> str | None:
    """What the method calls rows of no source class, if it tells them apart."""
    parameters = model.get_params(deep=False)
    return str(parameters["unknown_label"]) if parameters.get("detect_unknown") else None


def encoder_of(model: Any) -> str | None:
    """The sentence encoder that the method is set to. One that has no choice uses the default."""
    return model.get_params(deep=False).get("encoder", "auto")
