"""schemathesis over every call. Set CASEKIN_FUZZ_EXAMPLES for a longer run."""

import os
import warnings
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from hypothesis.strategies import booleans

from tests.support.collections import batch, send_batch
from tests.support.server import ADMIN_KEY, QUICK_RECIPE, Server, finished

EXAMPLES = int(os.environ.get("CASEKIN_FUZZ_EXAMPLES", 4))


@schemathesis.serializer("multipart/related")
def as_it_is(context, value):
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")


@pytest.fixture(scope="module")
def target(tmp_path_factory, new_storage):
    """A server of its own, which has no encoder and will not download one."""
    folder = tmp_path_factory.mktemp("fuzzing")
    with Server(folder / "data", encoder_dir=folder, **new_storage()) as server:
        yield server


def test_no_generated_request_gets_a_server_error(target):
    with target.client() as client:
        client.create_collection("real", QUICK_RECIPE)
        job = finished(client, send_batch(client, "real", batch(range(4))))
        schema = schemathesis.openapi.from_dict(client.request("GET", "/openapi.json").json())
    schema.config.generation.update(with_security_parameters=False)  # A 401 would hide the rest.
    operations = [result.ok() for result in schema.get_all_operations()]
    failures, tried = {}, set()

    def send(case, *, real):
        """Half of the requests name things that exist, so that they get past a 404."""
        known = {"name": "real", "id": job.id if "/jobs/" in case.path else "synthetic-001-0"}
        if real and case.path_parameters:
            case.path_parameters |= {k: v for k, v in known.items() if k in case.path_parameters}
        if isinstance(case.body, dict) and "url" in case.body:
            case.body["url"] = target.url  # A made-up address must never be stored as a PACS.
        reply = case.call(base_url=target.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
        tried.add(case.operation.label)
        if reply.status_code >= 500:
            failures[case.operation.label] = (reply.text, case.as_curl_command())

    def turn(operation):
        """A PACS is added after the calls that could contact it, and the collection goes last."""
        return operation.method == "delete", operation.path == "/v1/sources", -len(operation.path)

    for operation in sorted(operations, key=turn):
        for mode in schemathesis.GenerationMode:

            @given(operation.as_strategy(generation_mode=mode), booleans())
            @settings(
                max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck
            )
            def fuzz(case, made_up):
                send(case, real=not made_up)

            try:
                fuzz()
            except (Unsatisfiable, SkipTest):  # Some calls take nothing that could be wrong.
                pass
            except ValueError as error:
                # schemathesis's validator cannot read some of the files that it makes up itself.
                if "Unsupported type: 'Binary'" not in str(error):
                    raise
                warnings.warn(f"{operation.label}: {mode.value} cases ended early", stacklevel=1)

    assert failures == {}
    assert tried == {operation.label for operation in operations}
    assert target.events("request_failed") == target.events("task_failed") == []
