"""Lists the commands under `quorum team`."""

import typer

from quorum.cli.team import client, operator

commands = typer.Typer(
    help="Serve or join a board that a team shares.", no_args_is_help=True, rich_markup_mode=None
)
commands.command("join")(client.join)
commands.command("leave")(client.leave)
commands.command("serve")(operator.serve)
commands.command("demo")(operator.demo)
commands.command("add-member")(operator.add_member)
commands.command("add-key")(operator.add_key)
commands.command("add-domain")(operator.add_domain)
commands.command("copy-to")(operator.copy_to)
