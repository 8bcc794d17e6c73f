"""What comes before the maps' own fit, in pieces that spare cores can make side by side."""

import pkgutil
from functools import partial

from dail.core.startup import start_tensorflow
from dail.experience.workspace import Stage, Workspace


def before_maps(work: Workspace) -> dict[str, Stage]:
    """The proxy policy and the models that the maps are trained through."""
    return {
        f"{domain} {function}": partial(_fit, function, domain)
        for domain, function in (
            ("expert", "proxy:proxy_actor"),
            ("learner", "method:dynamics"),
            ("expert", "method:readout"),
            ("expert", "method:dynamics"),
        )
    }


def before_gama(work: Workspace) -> dict[str, Stage]:
    """Those, and each of its starts."""
    tries = 0 if work.path(work.learner, "gama").exists() else work.settings.maps.tries
    return before_maps(work) | {f"start {index}": partial(_start, index) for index in range(tries)}


def _fit(function: str, domain: str, work: Workspace) -> None:
    start_tensorflow()
    pkgutil.resolve_name(f"{__package__}.{function}")(work, getattr(work, domain))


def _start(index: int, work: Workspace) -> None:
    start_tensorflow()
    from dail.maps.gama.method import try_start

    try_start(work, index)
