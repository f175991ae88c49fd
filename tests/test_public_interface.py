"""Programs are written against public_interface.txt. Lines may be added to it, and never lost.

python tests/test_public_interface.py > tests/public_interface.txt
"""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import typer

from driftline.cli.app import app

MODULES = ("driftline", "driftline.curves", "driftline.river", "driftline.sklearn")


def arguments(name, function):
    """One line each, so that a new option changes no line. A positional one has its place."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters):
        where = "*" if parameter.kind is parameter.KEYWORD_ONLY else place
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({where}: {parameter.name}{default})"


def members(name, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("driftline")]
    if dataclasses.is_dataclass(cls):
        yield from (f"{name}.{f.name}" for f in dataclasses.fields(cls) if f.name[0] != "_")
    elif name != "driftline.Predictive" and any("__init__" in vars(base) for base in own):
        yield from arguments(name, cls)
    for member in {member for base in own for member in vars(base) if member[0] != "_"}:
        # Scikit-learn adds these to each estimator by itself.
        if not member.endswith("_request"):
            yield f"{name}.{member}"
            if inspect.isfunction(getattr(cls, member)):
                yield from arguments(f"{name}.{member}", getattr(cls, member))


def library():
    for module in map(import_module, MODULES):
        for short in module.__all__:
            name, thing = f"{module.__name__}.{short}", getattr(module, short)
            yield name
            if inspect.isclass(thing):
                yield from members(name, thing)
            elif callable(thing):
                yield from arguments(name, thing)


def flags(name, command):
    yield from (f"{name} {option}" for parameter in command.params for option in parameter.opts)
    for short, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {short}", inner)


def interface():
    return sorted({*library(), *flags("$ driftline", typer.main.get_command(app))})


def test_the_public_interface_is_the_one_listed():
    listed = Path(__file__).with_name("public_interface.txt").read_text(encoding="utf-8")
    assert interface() == listed.splitlines()


if __name__ == "__main__":
    print("\n".join(interface()))
