"""`memsteward settings`."""

from typing import Annotated, Any

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, Yes, assignments, connect, duration
from memsteward.errors import InvalidRequestError
from memsteward.models.admin import DAY, TenantSettings, is_shortened

settings = typer.Typer(help="Read and change the tenant's lifetimes, guards and learning.", no_args_is_help=True)


def _flat(tenant: TenantSettings) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tenant.model_dump().items():
        flat |= {f"{name}.{inner}": each for inner, each in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _shown(name: str, value: Any) -> Any:
    if value is None:
        return "off"
    return f"{value // DAY}d" if name.endswith("_seconds") and value % DAY == 0 else value


def _print(tenant: TenantSettings) -> None:
    output.print_fields({name: _shown(name, value) for name, value in _flat(tenant).items()})


def _value(name: str, text: str, defaults: dict[str, Any]) -> Any:
    if name not in defaults:
        raise InvalidRequestError(f"There is no setting {output.safe(name)}. `memsteward settings get` lists them.")
    default = defaults[name]
    if text == "default" or (default is None and text in ("off", "null")):
        return default
    if name.endswith("_seconds"):
        return duration(text)
    if not isinstance(default, bool):
        # The server says what is wrong with any other text.
        return int(text) if text.isdecimal() else text
    if text.lower() not in ("true", "false"):
        raise InvalidRequestError(f"{name} is true, false or default.")
    return text.lower() == "true"


@settings.command()
def get(as_json: AsJson = False) -> None:
    """Show the settings."""
    output.print_record(connect().get_settings(), as_json, _print)


@settings.command("set")
def set_settings(
    changes: Annotated[
        list[str], typer.Argument(help="Such as lifetimes.memory_seconds=30d or learning.idle_seconds=10m.")
    ],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Change settings. It asks first if that deletes data: a shorter lifetime, or the end of a default consent."""
    defaults = _flat(TenantSettings())
    wanted = {name: _value(name, text, defaults) for name, text in assignments(changes)}
    client = connect()
    current = _flat(client.get_settings())
    lifetimes = [name for name in wanted if name.startswith("lifetimes.")]
    if shorter := [name for name in lifetimes if is_shortened(current[name], wanted[name])]:
        output.confirm(f"Shorten {', '.join(shorter)}? Whatever is older is deleted for good.", yes)
    ended = [n for n, value in wanted.items() if n.startswith("consent_by_default.") and current[n] and not value]
    if ended:
        kinds = " and ".join(name.partition(".")[2] for name in ended)
        output.confirm(
            f"Switch off {', '.join(ended)}? The {kinds} of every user who has not consented are deleted for good.", yes
        )
    patch: Any = {}
    for name, value in wanted.items():
        section, _, field = name.rpartition(".")
        (patch.setdefault(section, {}) if section else patch)[field] = value
    output.print_record(client.patch_settings(**patch), as_json, _print)
