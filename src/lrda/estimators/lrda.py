"""`LRDA`: a shared subspace plus a row-sparse residual for each domain."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lrda.errors import InputError
from lrda.estimators.accuracy import share_right
from lrda.estimators.base import DomainClassifier
from lrda.estimators.blockwise import BlockwiseEstimator, weighted_domains
from lrda.estimators.corrected import corrected_table
from lrda.estimators.domains import Domain, Domains
from lrda.estimators.drivers import input_drivers
from lrda.estimators.labeller import Labeller
from lrda.estimators.lrda_parameters import resolve_settings
from lrda.estimators.own_estimator import learner_for
from lrda.estimators.parameters import check_number
from lrda.estimators.samples import Sample
from lrda.estimators.target_fit import fit_target, label_rows, label_target, update_target
from lrda.estimators.transduction import Transduction
from lrda.estimators.transformer import SubspaceTransformer
from lrda.estimators.verdict import judge
from lrda.numerics.lrda.model import Fit
from lrda.numerics.lrda.shift import column_shift
from lrda.numerics.lrda.suggestion import most_informative
from lrda.numerics.lrda.table.measurements import Measurements
from lrda.numerics.lrda.table.voters import TableVoters
from lrda.numerics.lrda.trust import Trust

Auto = Literal["auto"]
_NO_TABLE = (
    "The rows were taken as directions (pixels, embeddings or counts), which move as a whole, or "
    'the model is from lrda 0.1. Fit with view="table".'
)


class LRDA(SubspaceTransformer, DomainClassifier, BlockwiseEstimator, Labeller):
    """Label a target domain from a labelled source, with no setting to tune.

    A source model, several corrections of the target and a subspace that the domains share (Pan,
    Dan, Zhao and Tao, 2024) each label the target, and a vote weighs them by signs that need no
    target label. Time and memory are linear in the rows. `docs/method.md` has the stages;
    `docs/library.md` has the attributes.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        A clone of it becomes the source model, and the rows count as a table. It sees the columns
        in the source's units. See `docs/deployed.md`.
    view : "auto" or str, default "auto"
        The kind of data and its scaling. Directions (pixels, embeddings, counts): "root", "unit",
        "root-zscore" or "unit-zscore". Tables: "table", "table-log" or "table-unit".
    n_components : "auto" or int, default "auto"
        Principal axes kept for the subspace: 256, or 64 of a table. Many classes may get more.
    n_landmarks : "auto" or int, default "auto"
        The number of kernel features: 400, or 200 of a table, or twice the classes up to 1,000.
    n_rounds : "auto" or int, default "auto"
        Of the subspace: 20, or 10 for a table. Beyond 150 classes they fall, to 5.
    n_neighbors : int, default 5
        Of each target row in the graph.
    beta : float, default 1
        The ℓ2,1 penalty: the larger, the fewer features get a residual.
    gamma : float, default 0
        A penalty on the class-wise MMD that is left once offset and rotation have aligned the
        domains.
    phi : float, default 0.5
        The source's part in the fused classifier.
    kernel_weight : "auto" or float, default "auto"
        The subspace's part in the vote.
    residual, rotate : bool, default True
        Whether to fit the residual, and to turn each source of directions onto the target.
    detect_unknown : bool, default False
        Whether rows that look like no source class get `unknown_label`.
    unknown_label : default "unknown"
    target_shares : dict, optional
        The share of the target's rows in each class, where it is known. Classes that are not named
        divide the rest as they divide the source.
    encoder : "auto", str or None, default "auto"
        The sentence encoder for columns of free text: a hub name or a folder. None leaves them out.
    max_rows : "auto" or int, default "auto"
        Rows of each domain on which the fit runs. See `docs/scale.md`.
    memory : str or int, default "2GiB"
        The budget for what the fit holds beside the data.
    device : str, optional
        A torch device, such as "cuda", for the passes over the rows.
    random_state : int, default 0

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> drifted = 1.5 * X[1::2] + 10
    >>> model = LRDA().fit(X[::2], y[::2], X_target=drifted)
    >>> bool((model.transduction_ == y[1::2]).mean() > 0.9)
    True
    """

    __metadata_request__predict: ClassVar = {"sample_domain": True}
    __metadata_request__predict_proba: ClassVar = {"sample_domain": True}
    __metadata_request__score: ClassVar = {"sample_domain": True}

    anchor_rows_: dict[int, np.ndarray]

    def __init__(
        self,
        *,
        estimator: Any = None,
        view: str = "auto",
        n_components: int | Auto = "auto",
        n_landmarks: int | Auto = "auto",
        n_rounds: int | Auto = "auto",
        n_neighbors: int = 5,
        beta: float = 1.0,
        gamma: float = 0.0,
        phi: float = 0.5,
        kernel_weight: float | Auto = "auto",
        residual: bool = True,
        rotate: bool = True,
        detect_unknown: bool = False,
        unknown_label: Any = "unknown",
        target_shares: dict[Any, float] | None = None,
        encoder: str | None = "auto",
        max_rows: int | Auto = "auto",
        memory: str | int = "2GiB",
        device: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.view = view
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.n_rounds = n_rounds
        self.n_neighbors = n_neighbors
        self.beta = beta
        self.gamma = gamma
        self.phi = phi
        self.kernel_weight = kernel_weight
        self.residual = residual
        self.rotate = rotate
        self.detect_unknown = detect_unknown
        self.unknown_label = unknown_label
        self.target_shares = target_shares
        self.encoder = encoder
        self.max_rows = max_rows
        self.memory = memory
        self.device = device
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any = None,
        y_target: Any = None,
        sample_domain: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from the labelled source and the target, and label the target.

        `sample_weight` has the form of `y`, and says how often each source row is drawn.
        `DomainClassifier.fit` describes the other arguments.
        """
        domains = self._gather(X, y, X_target, y_target, sample_domain)
        return self._fit_domains(weighted_domains(domains, sample_weight, sample_domain))

    def predict_proba(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """Calibrated class probabilities. Columns follow `classes_`.

        With several targets, `sample_domain` (-1, -2, ...: one for all, or one a row) says which
        the rows come from. Without it, each row goes to the target that it is nearest to.
        """
        return np.concatenate([block.proba for block in self._labelled(X, sample_domain)])

    def predict(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """Labels of new target rows. Each is independent of the other rows."""
        return np.concatenate(
            [labels for labels, _ in self.predict_blocks(X, sample_domain=sample_domain)]
        )

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sample_domain: Any = None
    ) -> float:
        """The accuracy of `predict` on the rows that have a label in `y`."""
        predicted = self.predict(X, sample_domain=sample_domain)
        labels = [*self.classes_.tolist(), *[self.unknown_label] * self.detect_unknown]
        return share_right(predicted, y, sample_weight, np.array(labels, dtype=object))

    def transform(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """Rows in the shared subspace, which has one axis fewer than there are classes.

        Rows are the target's unless `sample_domain` names a source (0, 1, ...). With several
        targets, each has its own subspace, and source rows go to the first target's.
        """
        rows = self._blocks(X)
        return self._router.embedded(rows, sample_domain)

    def correct(self, X: Any, *, sample_domain: Any = None) -> Any:
        """A copy of a table's target rows, with their measurements in the source's units.

        It has the columns and the container of `X`, and each row is independent of the others.
        Flags, categories, dates, text, gaps and columns that are not used stay as they are.
        """
        rows, groups = self._blocks(X), []
        for model, which in self._router.groups(rows, sample_domain):
            if not isinstance(voters := model.voters, TableVoters):
                raise InputError(f"There is no correction for each column. {_NO_TABLE}")
            view = voters.reference.view(voters.correction)
            groups.append((Measurements(view, voters.reference.is_measured), which))
        return corrected_table(X, rows, groups, self._encoding, sample_domain)

    @cached_property
    def class_drivers_(self) -> np.ndarray:
        """Of a table: how far each column moves each class's probability in the source model.

        Shape (n_classes, n_features_in_). Negative where higher values speak against the class.
        """
        check_is_fitted(self)
        if not isinstance(voters := next(iter(self.target_models_.values())).voters, TableVoters):
            raise AttributeError(f"There is no class_drivers_. {_NO_TABLE}")
        probes, ask = voters.reference.probes, voters.reference.model.proba
        return input_drivers(probes, ask, self.encoding_, self.n_features_in_)

    def suggest(self, n_rows: int) -> np.ndarray:
        """The numbers of the unlabelled target rows most worth labelling, best first."""
        check_is_fitted(self)
        check_number("The number of rows to suggest", n_rows, 1, integer=True)
        if not len(self.transduction_):
            raise InputError("There are no rows to suggest: the model was fitted without a target.")
        turns: list[tuple[int, int]] = []
        doubt = 1 - self.transduction_confidence_
        for domain, numbers in self.anchor_rows_.items():
            model = self.target_models_[domain]
            proba = getattr(self, "transduction_proba_", None)
            labels = model.anchors.labels if proba is None else proba[numbers]
            views = [model.normalised_anchors, labels, model.anchors.sketch]
            views = [view[: len(numbers)] for view in views if view is not None]
            chosen = most_informative(views, doubt[numbers], n_rows)
            turns += enumerate(numbers[chosen].tolist())
        chosen = np.array([number for _, number in sorted(turns)], dtype=np.intp)
        others = (
            np.setdiff1d(np.flatnonzero(doubt > 0), chosen) if len(chosen) < n_rows else chosen[:0]
        )
        return np.concatenate([chosen, others[np.argsort(-doubt[others])]])[:n_rows]

    def update(self, X: Any, *, sample_domain: int | None = None) -> Self:
        """Follow a drifting target with a new batch of its rows. The source is not needed.

        Afterwards `transduction_` and the diagnostics of rows describe the batch.
        """
        rows = self._blocks(X)
        domain = self._router.target_id(sample_domain)
        unlabelled, budget = np.full(rows.shape[0], -1), self._budget(rows, 1)
        batch = Sample.draw(
            Domain(rows, unlabelled, domain), budget.sample_rows, self.settings_.random_state
        )
        model = update_target(self.target_models_[domain], batch, self.settings_, budget)
        result = Transduction(unlabelled, len(self.classes_), None, budget.proba_rows)
        for block in label_rows(model, rows):
            result.add(block)
        self.target_models_, self.anchor_rows_ = {**self.target_models_, domain: model}, {}
        self._keep(result, model.trust)
        return self

    def _learn(self, domains: Domains) -> None:
        counts = np.bincount(domains.y_source, minlength=domains.n_classes)
        self.source_shares_ = counts / counts.sum()
        self.settings_ = resolve_settings(self.get_params(), self.classes_, self.source_shares_)
        budget, settings, first = self._fit_budget(domains), self.settings_, domains.sources[0].X
        learner = learner_for(self.estimator, self.encoding_, self.classes_)
        sample = partial(
            self._sample, size=budget.sample_rows, budget=budget, seed=settings.random_state
        )
        sources = [sample(domain) for domain in domains.sources]
        given = domains.y_target if domains.targets else np.empty(0, np.intp)
        result = Transduction(given, domains.n_classes, domains.target_order, budget.proba_rows)
        self.target_models_, self.anchor_rows_, fits, shifts = {}, {}, [], []
        targets = domains.targets
        if not targets:  # the source stands in for the target
            targets = [Domain(first, np.full(first.shape[0], -1), -1)]
            settings = replace(settings, rotate=False, target_shares=None)
        kinds = set(self.encoding_.kinds.values()) if self.encoding_ else set()
        if kinds > {"text"}:  # among the axes of a text, a measurement would not count by itself
            settings = replace(settings, view=settings.view or "table-log")
        for domain in targets:
            fit, target = fit_target(
                sources, sample(domain), domains.n_classes, settings, budget, learner
            )
            self.target_models_[domain.id] = fit.model
            fits.append(fit)
            shifts.append(column_shift(sources[fit.leading_source].rows.X, target.rows.X))
            if domains.targets:
                anchors = target.numbers[: len(fit.model.anchors.rows)]
                self.anchor_rows_[domain.id] = result.places_ahead(anchors)
                for block in label_target(fit, target):
                    result.add(block)
        self.source_ids_ = [domain.id for domain in domains.sources]
        self.max_rows_ = target.size
        self.feature_shift_ = self._by_input_column(np.max(shifts, axis=0))
        self._describe(fits)
        # With several targets, the range and the verdict follow the least trusted.
        self._keep(
            result, min((fit.model.trust for fit in fits), key=lambda t: (t.reliance > 0.5, t.bias))
        )

    def _describe(self, fits: list[Fit]) -> None:
        """What was chosen, for the first target; what was measured, over all of them."""
        model = fits[0].model
        self.view_, self.whitened_ = model.embedding.view.name, fits[0].whitened
        self.n_components_ = int(model.embedding.axes.any(axis=0).sum())
        self.n_landmarks_ = len(model.kernel.landmarks.points)
        self.kernel_weight_, self.history_ = fits[0].kernel_weight, fits[0].history
        self.source_weights_ = np.mean(
            [[frame is not None for frame in fit.model.sources] for fit in fits], axis=0
        )
        norms = np.max([fit.residual_norms for fit in fits], axis=0)
        self.residual_weights_ = self._by_input_column(norms)
        self.changed_features_ = self._columns_by_size(norms)
        self.shift_before_ = float(np.mean([fit.shift_before for fit in fits]))
        self.shift_after_ = float(np.mean([fit.shift_after for fit in fits]))

    def _keep(self, result: Transduction, trust: Trust) -> None:
        self.__dict__.pop("transduction_proba_", None)
        if result.proba is not None:
            self.transduction_proba_ = result.proba
        self.transduction_confidence_ = result.confidence
        self.unknown_score_ = result.unknown_scores
        self.looks_unknown_ = result.unknown_scores > 0.5
        self.transduction_ = self._named(result.codes, result.unknown_scores)
        has_class = ~(self.looks_unknown_ & self.detect_unknown)
        counts = np.bincount(result.codes[has_class], minlength=len(self.classes_))
        self.target_shares_ = counts / counts.sum() if counts.any() else self.source_shares_
        guessed = result.confidence[has_class & ~result.is_given]
        self.estimated_accuracy_ = float(guessed.mean()) if len(guessed) else trust.source_accuracy
        self.estimated_accuracy_range_ = trust.accuracy_range(
            self.estimated_accuracy_, len(guessed) or 100
        )
        self.source_accuracy_ = trust.source_accuracy
        self.verdict_, self.verdict_reasons_ = judge(
            trust,
            self.estimated_accuracy_range_,
            result.codes[has_class],
            self.looks_unknown_ & has_class,
            self.classes_.tolist(),
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.classes_) - 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
