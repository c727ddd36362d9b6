import pytest
from command import Command
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def cli(tmp_path):
    return Command(tmp_path)
