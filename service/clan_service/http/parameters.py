"""The limits on path and query parameters."""

from typing import Annotated

from fastapi import Path, Query

from clan_model.events import MAX_NAME_LENGTH

Name = Annotated[str, Path(min_length=1, max_length=MAX_NAME_LENGTH)]
Text = Annotated[str, Query(max_length=MAX_NAME_LENGTH)]
Limit = Annotated[int, Query(ge=1, le=20_000)]
