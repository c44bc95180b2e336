from pathlib import Path

import pytest

from mrl_ros.files import cache_folder
from mrl_ros.maps.nav2 import read_grid

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Keeps prepared maps out of the user's cache, also in the processes that tests start.

    The tests have no network, so they use the model that `make test` has fetched.
    """
    folder = tmp_path_factory.mktemp("cache")
    (folder / "models").symlink_to(cache_folder() / "models")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MRL_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def warehouse_path():
    return ROOT / "maps" / "warehouse.yaml"


@pytest.fixture(scope="session")
def warehouse(warehouse_path):
    return read_grid(warehouse_path)


@pytest.fixture(scope="session")
def shared():
    """The folder of recorded data beside the repository, which is not part of it."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the recordings in ../shared/data")
    return folder
