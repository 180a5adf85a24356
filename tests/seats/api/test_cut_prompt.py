import pytest

from quorum.core.errors import SeatError
from quorum.seats.cut_prompt import require_whole
from quorum.seats.model import Request, Seat
from rig.seats import GOOD, says

PLAIN = "total = price * count + tax\n" * 4300
RUBY = "+    @refunds[order.id] ||= Refund.new(order, reason: :duplicate).tap(&:save!)\n" * 2450
CHINESE = "+    # 退款之前必须校验金额和币种\n+    refund = validate_refund(order)\n" * 1000
JAPANESE = "返金の前に金額と通貨を確認してください。\n" * 2000
DENSE = "".join(f"+x{n} = {n}\n" for n in range(9000))
RULED = (" " * 60 + "x\n" + "=" * 80 + "\n") * 1000


@pytest.mark.parametrize(
    ("prompt", "cut", "whole"),
    [
        (PLAIN, (2050, 4096, 9500, 16_384, 32_768), (0, 100, 24_000, 41_000)),
        (RUBY, (32_000, 32_768, 30_500), (50_000, 68_000)),
        (CHINESE, (10_000, 8192), (17_000, 31_000)),
        (JAPANESE, (12_000, 16_384), (20_000, 45_000)),
        (DENSE, (16_384, 20_000), (len(DENSE) // 4, 60_000)),
        (RULED, (2048,), (5000,)),
        ("A short prompt.", (4096,), (3, 2048)),
    ],
    ids=["plain", "ruby", "chinese", "japanese", "dense", "ruled", "short"],
)
def test_a_count_that_is_too_low_for_the_text_is_a_cut(prompt, cut, whole):
    request = Request(Seat(name="cli", adapter="codex", context_tokens=2**20), prompt, None, 1)
    for reported in whole:
        require_whole(request, reported)
    for reported in cut:
        with pytest.raises(SeatError, match=f"took in {reported:,} tokens"):
            require_whole(request, reported)


@pytest.mark.parametrize("resource", ["", "/responses"])
def test_a_cut_fails_the_seat_and_names_context_tokens(seat, resource):
    seat.settings["base_url"] += resource
    error = seat.fails([GOOD | {"prompt_tokens": 32_000}], prompt=RUBY)
    assert (error.code, len(seat.bodies)) == ("context", 1)
    assert "context_tokens" in error.remedy
    assert seat.ask([GOOD], prompt=RUBY).findings


@pytest.mark.parametrize("window", [8192, 9000, 9216])
def test_a_count_like_a_contexts_size_is_a_cut_unless_a_longer_prompt_raises_it(seat, window):
    prompt = RUBY[:29_000]
    assert seat.fails([GOOD | {"prompt_tokens": window}], prompt=prompt).code == "context"

    counts = iter((window, window + 40))
    assert seat.ask(lambda _: GOOD | {"prompt_tokens": next(counts)}, prompt=prompt).findings


def test_without_usage_a_long_prompt_needs_a_known_context(seat):
    uncounted = [says(content=GOOD["text"])]
    assert seat.ask(uncounted).findings
    error = seat.fails(uncounted, prompt=RUBY[:30_000])
    assert (error.code, "`context_tokens`" in error.remedy) == ("context", True)
    with pytest.raises(SeatError, match="reports no usage"):
        require_whole(Request(Seat(name="cli", adapter="codex"), RUBY, None, 1), 0)

    seat.settings["context_tokens"] = 32_000
    assert seat.ask(uncounted, prompt=RUBY[:30_000]).findings


def caching_server(steps, window):
    """It counts only the tokens after its cached prefix, and drops what does not fit."""
    seen = [""]

    def script(request):
        texts = [message["content"] for message in request.body["messages"]]
        while len(texts) > 1 and len("".join(texts)) > window * 3:
            texts.pop(0)
        text = "".join(texts)[: window * 3]
        cached = max(len(earlier) for earlier in seen if text.startswith(earlier))
        seen.append(text)
        step = steps[min(request.turn, len(steps) - 1)]
        return step | {"prompt_tokens": max((len(text) - cached) // 3, 1)}

    return script


def test_a_server_that_leaves_cached_tokens_out_is_asked_nothing_more(seat):
    script = caching_server([{"read": "app.py"}, {"read": "app.py"}, GOOD], window=100_000)
    assert seat.ask(script, prompt=PLAIN).findings
    assert len(seat.bodies) == 3


@pytest.mark.parametrize(("window", "whole"), [(100_000, True), (32_768, False)])
def test_a_count_that_falls_at_a_usual_limit_is_checked_without_the_cache(seat, window, whole):
    (seat.snapshot / "big.py").write_text(PLAIN)
    script = caching_server([{"read": "big.py"}, GOOD], window)
    if whole:
        assert seat.ask(script, prompt=PLAIN[:80_000]).findings
    else:
        assert seat.fails(script, prompt=PLAIN[:80_000]).code == "context"


def test_a_cached_prompt_passes_the_second_time_only_if_it_was_whole(seat):
    roomy, small = (caching_server([GOOD], window) for window in (100_000, 8192))
    for _ in range(2):
        assert seat.ask(roomy, prompt=PLAIN).findings
        assert seat.fails(small, prompt=PLAIN).code == "context"


def test_a_server_that_drops_the_material_in_a_later_turn_is_noticed(seat):
    script = [{"tool": "list", "input": {}, "prompt_tokens": 1900}, GOOD | {"prompt_tokens": 300}]
    assert seat.fails(script).code == "context"
