from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import LocalLauncher


class LocalSlurm(LocalLauncher):
    """Runs a SLURM preset on submitit's local executor, which refuses the keys that only SLURM has."""

    def __init__(self, **preset):
        super().__init__(**{key: value for key, value in preset.items() if key in BaseQueueConf.__annotations__})
