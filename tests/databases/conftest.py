import os
import uuid

import pytest
from database_support import Plant


@pytest.fixture
def sqlite(tmp_path):
    database = Plant(f"sqlite:///{tmp_path / 'plant.db'}")
    yield database
    database.engine.dispose()


@pytest.fixture
def postgres():
    url = os.environ.get("DRIFTLINE_TEST_POSTGRES") or pytest.skip("needs .ci/with-postgres")
    schema = f"test_{uuid.uuid4().hex}"
    database = Plant(f"{url}?options=-csearch_path%3D{schema}")
    database.run(f"CREATE SCHEMA {schema}")
    yield database
    database.run(f"DROP SCHEMA {schema} CASCADE")
    database.engine.dispose()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database(request):
    return request.getfixturevalue(request.param)
