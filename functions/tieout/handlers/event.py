"""The fields that the state machine sends in every call of the check and control functions."""

import json
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from tieout.pipeline.hosts.step_functions import StepFunctions
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.context import Context


def _parse_pipeline(settings: object) -> PipelineSpec:
    # The state machine sends the settings as JSON text, so that none of the user's names is read as a JSONPath.
    return PipelineSpec.parse(json.loads(settings) if isinstance(settings, str) else settings, "pipeline")


class PipelineEvent(BaseModel):
    pipeline: Annotated[PipelineSpec, BeforeValidator(_parse_pipeline)]
    home: str
    standalone: bool = False

    @property
    def context(self) -> Context:
        return Context(self.pipeline, self.home, StepFunctions(), self.standalone)
