"""A composed config, checked against the schema and made self-contained, so that a stored copy can be run again."""

import difflib
import itertools
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from svmrepro.errors import InputError
from svmrepro.settings import CIRCUMSTANCES, Settings

GROUPS = ("dataset", "kernel", "solver")


def packaged(name: str) -> Path:
    """A wheel holds conf/ and the published figures inside the package; a checkout, beside it."""
    package = Path(__file__).parents[1]
    return package / name if (package / "conf").is_dir() else package.parent / name


@dataclass
class Job:
    settings: Settings
    choices: dict[str, str]  # the names of the data set, kernel and solver
    plug_ins: list[Path]
    command: str

    @property
    def results_dir(self) -> Path:
        return Path(self.settings.results_dir).expanduser()

    @property
    def config(self) -> dict[str, Any]:
        """All that decides the numbers. It holds no tracking URI."""
        return {key: value for key, value in asdict(self.settings).items() if key not in CIRCUMSTANCES}


def settings_from(*layers: Mapping[str, Any]) -> Settings:
    """Merge configs over the schema. That also catches a misspelt key behind a +."""
    try:
        settings: Any = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Settings), *map(literal, layers)))
    except OmegaConfBaseException as error:
        if isinstance(error, KeyError):
            known = [field.name for field in fields(error.object_type or Settings)]
            close = difflib.get_close_matches(str(error.key), known, 1)
            raise InputError(
                f"There is no key {error.full_key!r}." + "".join(f" Did you mean {name!r}?" for name in close)
            ) from None
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    return settings


def literal(node: Any) -> Any:
    """Text that has been resolved once must not be read as an interpolation again."""
    if isinstance(node, Mapping):
        return {key: literal(value) for key, value in node.items()}
    if isinstance(node, list):
        return [literal(value) for value in node]
    return node.replace("${", r"\${") if isinstance(node, str) else node


def _plain(config: Any) -> Any:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} has no value. Add {error.full_key}=...") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


def _option(group: str, entry: Any, shared: dict[str, Any], seed: int) -> tuple[str, dict[str, Any]]:
    """An entry of `each`: an option's name, a file's path, or a mapping of keys (`use` names their option)."""
    keys = (
        dict(entry)
        if isinstance(entry, dict)
        else {"path": entry}
        if group == "dataset" and "." in str(entry)
        else {"use": entry}
    )
    name = str(keys.pop("use", "file"))
    try:
        option = hydra.compose(f"{group}/{name}")
    except MissingConfigException:
        raise InputError(f"{group}.each names {name!r}, which is no {group}. svmrepro --help lists them.") from None
    OmegaConf.set_struct(option, False)
    return name, _plain(OmegaConf.merge(option, {"seed": seed, group: literal(shared | keys)}))[group]


def job_from(config: DictConfig, choices: Mapping[str, Any], plug_ins: list[Path], command: str) -> Job:
    plain = _plain(config)
    seed = settings_from(plain).seed
    for group in ("dataset", "kernel"):
        if "each" in plain[group]:
            entries = plain[group].pop("each")
            options = [
                _option(group, entry, plain[group], seed)
                for entry in (entries if isinstance(entries, list) else [entries])
            ]
            plain[group] = {"each": [{"name": name, "config": option} for name, option in options]}
    for dataset in options_of(plain["dataset"], ""):
        for key in {"path", "test_path"} & dataset[1].keys():
            if dataset[1][key] and dataset[1]["_target_"].startswith("svmrepro."):
                dataset[1][key] = str(Path(str(dataset[1][key])).expanduser().absolute())
    if (published := plain["published"]["file"]) and not published.startswith("svmrepro:"):
        plain["published"]["file"] = str(Path(published).expanduser().absolute())
    return Job(settings_from(plain), {group: str(choices.get(group)) for group in GROUPS}, plug_ins, command)


def refuse_idle_keys(settings: Settings, keys: list[str]) -> None:
    """A key that was typed and would change nothing is a mistake."""
    kind, tuned, data = settings.protocol.kind, settings.tuning.enabled, settings.dataset
    methods = {
        re.escape(name): node for name, node in settings.method.items() if isinstance(node, dict) and "_target_" in node
    }
    chosen, searched = "|".join(methods), "|".join(name for name, node in methods.items() if node.get("search"))
    sets_own_test = kind in ("kfold", "time", "fixed") or bool(data.get("time") or data.get("test_path"))
    rules = [
        (rf"method\.(?!({chosen})\.)\w+\..*", True, "that method is not among those chosen by method="),
        (r"protocol\.folds", kind != "kfold", "it needs protocol=kfold (the folds for tuning are tuning.folds)"),
        (r"protocol\.test", sets_own_test, "folds, time windows and a test file set their own test rows"),
        (rf"method\.({searched})\.grid\b.*", tuned, "a tuned run reads `search` instead of `grid`"),
        (r"(method\.\w+|kernel)\.search\b.*|tuning\.(?!enabled).*", not tuned, "it needs tuning.enabled=true"),
        (r"kernel\.gamma", bool(settings.kernel.get("sigma")), "kernel.sigma replaces it"),
    ]
    for key, (pattern, applies, reason) in itertools.product(keys, rules):
        if applies and re.fullmatch(pattern, key):
            raise InputError(f"{key} would be ignored: {reason}.")


def options_of(node: dict[str, Any], name: str) -> list[tuple[str, dict[str, Any]]]:
    """The one or several data sets or kernels of a config, with their names."""
    return [(each["name"], each["config"]) for each in node["each"]] if "each" in node else [(name, node)]
