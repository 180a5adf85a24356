"""`quorum demo`: the real council, on a small repository, with a scripted model."""

from dataclasses import replace

from quorum.cli.output import AsJson, Format, Full, OutputFile, destination, say


def demo(
    full: Full = False,
    as_json: AsJson = False,
    format_name: Format = None,
    output: OutputFile = None,
) -> None:
    """Watch a review, a proof and a fix. Needs no account and sends nothing."""
    from quorum.cli.demo.repository import perform

    target = destination(as_json, format_name, output, full=full)
    say("Demo: the seats' answers are scripted, and nothing is sent. The rest is real.")
    perform(replace(target, advises=False))
    say("")
    say("Next: `quorum doctor` checks your own seats, and `quorum q-review` asks them.")
