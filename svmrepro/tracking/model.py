"""The winner, saved as an MLflow model."""

import shutil
import warnings
from pathlib import Path
from typing import Any

from svmrepro.errors import InputError
from svmrepro.study.fingerprint import python_files, versions
from svmrepro.study.predictor import Predictor

FORMAT = 1


def save_model(predictor: Predictor, path: Path, reading: dict[str, Any], plug_in_dirs: list[Path]) -> None:
    """`reading` holds the options that a new file is read with. Plug-ins' source goes with the model."""
    import mlflow.sklearn
    import skops.io

    partial = path.with_name(f".partial-{path.name}")
    shutil.rmtree(partial, ignore_errors=True)
    tops = {root / file.relative_to(root).parts[0] for root in plug_in_dirs for file in python_files(root)}
    needed = versions("numpy", "scipy", "pandas", "scikit-learn", "numba", "skops")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        mlflow.sklearn.save_model(
            predictor,
            partial,
            serialization_format="skops",
            skops_trusted_types=skops.io.get_untrusted_types(data=skops.io.dumps(predictor)),
            code_paths=sorted(map(str, tops)) or None,
            pip_requirements=[f"{name}=={version}" for name, version in needed.items()],
            metadata={"svmrepro_format": FORMAT, "reading": reading},
        )
    shutil.rmtree(path, ignore_errors=True)
    partial.rename(path)


def load_model(path: Path) -> tuple[Predictor, dict[str, Any]]:
    """`path` is a model's folder, or that of its run."""
    found = next((each for each in (path, path / "model") if (each / "MLmodel").exists()), None)
    if found is None:
        raise InputError(f"{path} holds no saved model. Repeat its command with save_model=true.")
    import mlflow.sklearn

    metadata = mlflow.models.Model.load(str(found / "MLmodel")).metadata or {}
    if metadata.get("svmrepro_format", FORMAT + 1) > FORMAT:
        raise InputError(f"{found} was saved by another program or a later svmrepro. Upgrade to read it.")
    return mlflow.sklearn.load_model(found.absolute().as_uri()), metadata["reading"]
