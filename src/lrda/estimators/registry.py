"""Every method by name. A method's module is imported only when it is asked for."""

from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from lrda.errors import InputError, require_extra

if TYPE_CHECKING:
    from lrda.estimators.base import DomainClassifier

Family = Literal["lrda", "shallow", "deep"]

# name: "module under lrda.estimators:class"
_METHODS: dict[Family, dict[str, str]] = {
    "lrda": {"lrda": "lrda:LRDA", "lrda-paper": "paper:PaperLRDA"},
    "shallow": {
        "svm": "shallow.baselines:SVM",
        "1nn": "shallow.baselines:NearestNeighbor",
        "gfk": "shallow.gfk:GFK",
        "sa": "shallow.sa:SA",
        "coral": "shallow.coral:CORAL",
        "tca": "shallow.tca:TCA",
        "jda": "shallow.jda:JDA",
        "cdda": "shallow.cdda:CDDA",
        "dga-da": "shallow.dga_da:DGADA",
        "dip": "shallow.dip:DIP",
        "jgsa": "shallow.jgsa:JGSA",
        "ati": "shallow.ati:ATI",
        "dice": "shallow.dice:DICE",
        "otgl": "shallow.otgl:OTGL",
        "jdot": "shallow.jdot:JDOT",
        "meda": "shallow.meda:MEDA",
        "spl": "shallow.spl:SPL",
    },
    "deep": {
        "source-only": "deep.source_only:SourceOnly",
        "ddc": "deep.ddc:DDC",
        "dan": "deep.dan:DAN",
        "dann": "deep.dann:DANN",
        "drcn": "deep.drcn:DRCN",
        "rtn": "deep.rtn:RTN",
        "wdan": "deep.wdan:WDAN",
        "jan": "deep.jan:JAN",
        "adda": "deep.adda:ADDA",
        "autodial": "deep.autodial:AutoDIAL",
        "can": "deep.can:CAN",
        "sfda": "deep.sfda:SFDA",
        "gvb-gd": "deep.gvb_gd:GVBGD",
        "gsda": "deep.gsda:GSDA",
        "srdc": "deep.srdc:SRDC",
    },
}
_PLACES = {name: place for family in _METHODS.values() for name, place in family.items()}


def list_methods(family: Family | None = None) -> list[str]:
    """The names that `make_method` accepts: all of them, or one family's."""
    return list(_METHODS[family] if family else _PLACES)


def method_class(name: str) -> "type[DomainClassifier]":
    """The estimator class of a method, whatever the letter case of `name`."""
    name = name.lower()
    if name not in _PLACES:
        close = get_close_matches(name, _PLACES, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(f"Unknown method {name!r}. {hint}The methods: {', '.join(_PLACES)}.")
    if name in _METHODS["deep"]:
        require_extra("vision", f"The method {name!r}")
    module, _, attribute = _PLACES[name].partition(":")
    return getattr(import_module(f"lrda.estimators.{module}"), attribute)


def method_name(estimator: object) -> str:
    """The name under which the class of `estimator` is registered."""
    kind = type(estimator)
    place = f"{kind.__module__.removeprefix('lrda.estimators.')}:{kind.__name__}"
    for name, registered in _PLACES.items():
        if registered == place:
            return name
    raise InputError(f"{kind.__name__} is not one of lrda's methods.")


def make_method(name: str, **parameters: Any) -> "DomainClassifier":
    """An unfitted estimator, for example `make_method("jda", n_components=100)`."""
    estimator = method_class(name)()
    known = estimator.get_params()
    if unknown := sorted(set(parameters) - set(known)):
        raise InputError(
            f"{name} has no parameter {unknown[0]!r}. Its parameters: {', '.join(known) or 'none'}."
        )
    return estimator.set_params(**parameters)
