"""What a case says of its user: the turns of `input`, the messages before them, and how the user goes on."""

import base64
import mimetypes
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from harness.errors import HarnessError
from harness.files.reading import read_bytes, shown
from harness.messages import msg
from harness.project.expectations import Expect
from harness.project.matchers import check_pattern
from harness.project.validation import Filled, PositiveInt, Strict, Text, Texts


class Turn(Strict):
    say: str = Field(description="The user's words.")
    images: Texts | None = Field(default=None, description="Files beside the case's, or URLs.")
    confirms: Texts | None = Field(default=None, description="Side-effect tools that the user agrees to from here on.")
    withdraws: Texts | None = Field(default=None, description="Takes back what earlier turns confirmed.")
    expect: Expect | None = Field(default=None, description="What must hold of this turn alone.")

    @model_validator(mode="before")
    @classmethod
    def _one_image(cls, data: Any) -> Any:
        single = isinstance(data, dict) and "image" in data and "images" not in data
        return {"images" if key == "image" else key: value for key, value in data.items()} if single else data

    @model_validator(mode="after")
    def _no_paths(self) -> Self:
        if self.expect and self.expect.either:
            raise ValueError(msg('"either" belongs in the case\'s own "expect"'))
        return self

    def content(self) -> str | list[dict[str, Any]]:
        """As a message of Chat Completions has it."""
        images = [{"type": "image_url", "image_url": {"url": url}} for url in self.images or ()]
        return [{"type": "text", "text": self.say}, *images] if images else self.say


def image_url(given: str, folder: Path) -> str:
    if given.startswith(("http://", "https://", "data:")):
        return given
    kind = mimetypes.guess_type(path := folder / given)[0] or ("image/webp" if path.suffix == ".webp" else "")
    if not kind.startswith("image/"):
        raise HarnessError(msg("{path}: not an image, going by its name", path=shown(path)))
    return f"data:{kind};base64,{base64.b64encode(read_bytes(path)).decode()}"


class EarlierMessage(Strict):
    role: Literal["user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str | None = None
    name: str | None = None


def _of_a_message(when: Any) -> Any:
    if not isinstance(when, dict | str) or (isinstance(when, dict) and not all(key[:1] == "$" for key in when)):
        raise ValueError(msg('should be text, or a matcher such as {{"$regex": "..."}}'))
    if isinstance(when, dict):
        check_pattern({key: value for key, value in when.items() if key != "$asks"})
    return when


class ReplyRule(Strict):
    when: Annotated[Any, AfterValidator(_of_a_message)] = Field(default=None, description="For the agent's message.")
    say: Text | None = Field(description="null ends the conversation.")
    confirms: Texts | None = Field(default=None, description="Side-effect tools that this reply agrees to.")
    withdraws: Texts | None = Field(default=None, description='Those whose consent it takes back. "*" is all.')
    times: PositiveInt = Field(default=1, description="How often it may be used.")


class UserScript(Strict):
    replies: list[ReplyRule] | None = Field(default=None, description="Rules for what the user says next.")
    goal: Filled | None = Field(default=None, description="For the model under [user] to pursue.")
    knows: dict[str, Any] = Field(default_factory=dict, description="Facts that it gives when it is asked.")
    max_turns: PositiveInt = Field(default=8, description="A longer conversation fails.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.replies is None) == (self.goal is None) or (self.knows and not self.goal):
            raise ValueError(msg('a user takes either "replies", or a "goal" and what it "knows"'))
        return self


@dataclass
class Dialogue:
    """A trial's turns, and how its user left off: `cut_short` at `max_turns`, or with the last message `unanswered`.

    `used_up` is a rule that would have answered it, had it been left.
    """

    turns: list[Turn]
    cut_short: bool = False
    unanswered: bool = False
    used_up: ReplyRule | None = None
    if_asked: ReplyRule | None = None
