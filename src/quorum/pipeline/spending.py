"""Adds up tokens and cost. A figure that a seat did not report is unknown, and never zero."""

from pydantic import BaseModel, ConfigDict

from quorum.core.replies.answers import Usage


class Spending(BaseModel):
    """The sums of what was reported, and whether anything is missing from them."""

    model_config = ConfigDict(frozen=True)

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    tokens_missing: bool = False
    cost_missing: bool = False

    def plus(self, usage: Usage) -> "Spending":
        tokens = (usage.input_tokens, usage.output_tokens)
        return Spending(
            input_tokens=self.input_tokens + (usage.input_tokens or 0),
            output_tokens=self.output_tokens + (usage.output_tokens or 0),
            cost_usd=round(self.cost_usd + (usage.cost_usd or 0), 9),
            tokens_missing=self.tokens_missing or None in tokens,
            cost_missing=self.cost_missing or usage.cost_usd is None,
        )

    def shown(self) -> dict[str, object]:
        """Return the public JSON. A total is null unless it is whole; `known` has the rest."""
        known = self.model_dump(include={"input_tokens", "output_tokens", "cost_usd"})
        missing = ["input_tokens", "output_tokens"] if self.tokens_missing else []
        missing += ["cost_usd"] if self.cost_missing else []
        return known | dict.fromkeys(missing) | {"known": known}

    @property
    def cost_in_words(self) -> str:
        return _figure(dollars(self.cost_usd), self.cost_usd, self.cost_missing, "cost")

    @property
    def tokens_in_words(self) -> str:
        tokens = self.input_tokens + self.output_tokens
        return _figure(f"{tokens:,} tokens", tokens, self.tokens_missing, "tokens")


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def _figure(words: str, amount: float, is_partial: bool, name: str) -> str:
    if not is_partial:
        return words
    return f"at least {words}" if amount else f"{name} unknown"
