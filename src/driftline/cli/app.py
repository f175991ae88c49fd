"""The `driftline` program: its commands, and how a failure becomes an exit status."""

import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from driftline._extras import MissingExtraError
from driftline._version import __version__
from driftline.cli import compile, curve, forecast, inspect, plan, predict, report, rewind, serve
from driftline.cli.printing.flags import learn_flags
from driftline.cli.printing.terminal import notice, without_passwords
from driftline.cli.reproduce import correlated, monte_carlo

BAD_INPUT = 2
FAILURE = 1


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A usage error repeats the stray argument, which may be a database's URL."""
        try:
            return super().invoke(ctx)
        except Exception as error:  # Click's class, whose home depends on Typer's version.
            if hasattr(error, "message") and isinstance(error.message, str):
                error.message = without_passwords(error.message)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Learn from streams that drift: predictions with honest intervals, and learning curves.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("predict")(predict.command)
app.command("forecast")(forecast.command)
app.command("serve")(serve.command)
app.command("report")(report.command)
app.command("inspect")(inspect.command)
app.command("rewind")(rewind.command)
app.command("curve")(curve.command)
app.command("plan")(plan.command)
app.command("compile")(compile.command)
reproduce = typer.Typer(help="Repeat a paper's experiments.", no_args_is_help=True)
reproduce.command("monte-carlo")(monte_carlo.command)
reproduce.command("correlated")(correlated.command)
app.add_typer(reproduce, name="reproduce")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"driftline {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Options that come before the command."""
    learn_flags(context.command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As on standard error, a letter that the terminal's encoding lacks is spelt out.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="driftline")
    except (ValueError, MissingExtraError) as error:
        _fail(str(error), BAD_INPUT)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        _fail(_describe(error), BAD_INPUT)
    except OSError as error:
        _fail(_describe(error), FAILURE)


def _describe(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def _fail(message: str, status: int) -> None:
    notice(f"error: {message}")
    sys.exit(status)
