"""The bill for a ten-turn review of a 150 KB diff, against the same review without caching.

The stand-in bills as Anthropic does through OpenRouter. It caches only when a request asks, and
only a prefix that is unchanged. A cache write costs 1.25 times the input price, a read 0.1 times.
"""

import json

from measuring import Figure, machine, project

from rig.user import answer, finding

TURNS = 10
INPUT_PRICE, OUTPUT_PRICE = 3e-6, 15e-6
OUTPUT_TOKENS = 20


def billing_model():
    cache = []

    def script(request):
        body = request.body
        blocks = [body.get("tools"), body.get("tool_choice"), *body["messages"]]
        hit = max((known for known in cache if blocks[: len(known)] == known), key=len, default=[])
        tokens, cached = (len(json.dumps(part)) // 4 for part in (blocks, hit))
        billed = tokens
        if "cache_control" in body:
            cache.append(blocks)
            billed = cached * 0.1 + (tokens - cached) * 1.25
        cost = billed * INPUT_PRICE + OUTPUT_TOKENS * OUTPUT_PRICE
        usage = {"prompt_tokens": tokens, "cached_tokens": cached, "cost": cost}
        if request.turn + 1 < TURNS:
            return {"read": f"unchanged_{request.turn}.py"} | usage
        return {"answer": answer(finding())} | usage

    return script


def source(name, functions):
    template = "def {0}_{1}(order, customer):\n    return order.total * customer.rate + {1}\n\n"
    return "".join(template.format(name, number) for number in range(functions))


def bill(model):
    with machine() as user:
        unchanged = {f"unchanged_{n}.py": source("price", 60) for n in range(TURNS)}
        repo = project(user, files=unchanged, change={"refunds.py": source("refund", 1850)})
        user.api_seat("first", billing_model())
        run = user.review(repo, "--rounds", "1", "--model", f"first={model}")
        assert len(user.models.requests) == TURNS
        assert len(user.models.requests[0].text) > 150_000
        return run["usage"]["cost_usd"]


def measure():
    # The seat does not ask for caching with the second model, so each turn pays in full.
    cached, uncached = bill("anthropic/claude-sonnet"), bill("other/model")
    yield Figure("Ten turns on a 150 KB diff, against no caching", cached, uncached, 0.35, "USD")
