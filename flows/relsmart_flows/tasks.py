"""Stages, artifacts and the final state of the Prefect flow run that this process is in."""

from collections.abc import Callable
from typing import Any, TypeVar

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, StateType

from relsmart_flows.recording import Ending

T = TypeVar("T")


class LocalFlowRun:
    def stage(self, name: str, work: Callable[[], T]) -> T:
        # The result folder is the only cache: Prefect must neither store a stage's result nor skip a stage.
        @task(name=name, cache_policy=NO_CACHE, persist_result=False)
        def stage() -> T:
            return work()

        return stage()

    def publish(self, markdown: str, *, key: str, description: str) -> None:
        create_markdown_artifact(markdown, key=key, description=description)


def final_state(ending: Ending) -> State[Any]:
    return State(type=StateType(ending.state.upper()), message=ending.message)
