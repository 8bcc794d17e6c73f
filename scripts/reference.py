"""Prints docs/reference.md, from the docstrings of dail's Python interface."""

import inspect
import re

import dail
from dail import compgraph

HEAD = """# Python reference

Made from the docstrings by `python scripts/reference.py > docs/reference.md`. \
[Commands and Python](commands.md#python) has an example.
"""
INTERFACE = {
    "dail": (dail, ["transfer", "load_policy", "load_expert", "Policy", "InputError", "RunError"]),
    "dail.compgraph": (compgraph, ["build_compgraph", "get_ddpg_ph"]),
}


def entry(name: str, thing: object, level: str = "##") -> str:
    """A heading, the call without its annotations, and the docstring; for a class, its methods."""
    parts = [f"{level} `{name}`"]
    if inspect.isfunction(thing):
        own = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in own])
        parts.append(f"```python\n{name}{bare}\n```")
    parts.append(re.sub(r"\n(?![\n|-])(?<!\n\n) *", " ", inspect.getdoc(thing) or ""))
    methods = vars(thing).items() if inspect.isclass(thing) else ()
    for method, function in methods:
        if inspect.isfunction(function) and function.__doc__:
            parts.append(entry(f"{name}.{method}", function, "###"))
    return "\n\n".join(parts)


def main() -> None:
    """Print the page."""
    print(HEAD, end="")
    for prefix, (module, names) in INTERFACE.items():
        for name in names:
            print(f"\n{entry(f'{prefix}.{name}', getattr(module, name))}")


if __name__ == "__main__":
    main()
