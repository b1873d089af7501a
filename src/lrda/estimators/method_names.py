"""The name of every method, and where its class is. It imports none of them."""

from typing import Literal

from lrda.errors import InputError

Family = Literal["lrda", "shallow", "deep"]

# name: "module under lrda.estimators:class"
METHODS: dict[Family, dict[str, str]] = {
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
PLACES = {name: place for family in METHODS.values() for name, place in family.items()}
SAVED = PLACES | {"lrda-regressor": "regressor:LRDARegressor", "lrda-refined": "refined:Refiner"}
"""What a model file may name. These two are no methods to compare with the others."""


def method_name(estimator: object) -> str:
    """The name under which the class of `estimator` is registered."""
    kind = type(estimator)
    place = f"{kind.__module__.removeprefix('lrda.estimators.')}:{kind.__name__}"
    for name, registered in [*SAVED.items(), ("lrda", "labeller:SavedLRDA")]:
        if registered == place:
            return name
    raise InputError(f"{kind.__name__} is not one of lrda's methods.")
