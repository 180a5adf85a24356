"""Defines what every JSON body of the API has in common."""

from pydantic import BaseModel, ConfigDict


class ApiBody(BaseModel):
    # A misspelt field must not pass, or a key that was meant to expire never would.
    model_config = ConfigDict(extra="forbid")
