"""loopgate commands"""

from pathlib import Path

import click

from loopgate.checks.commands.results_file import command_results
from loopgate.cli.options import FOLDER, write_results
from loopgate.gate.policy import load_policy
from loopgate.gate.request import Options, span_to_review
from loopgate.inputs.host import this_host
from loopgate.repo.repository import open_repository


@click.command("commands")
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option("--results", type=FOLDER, required=True, help="The folder to write their results to.")
@click.option(
    "--config", type=click.Path(path_type=Path), help="Use these settings instead of the target branch's."
)
def command(revisions: str | None, results: Path, config: Path | None) -> None:
    """Run the policy's commands, and save their results for `review --results` in another job.

    The review judges the results, so a command that fails does not fail this one.
    """
    repo = open_repository()
    span = span_to_review(repo, revisions, Options())
    write_results(results, command_results(repo, span, load_policy(repo, span.trusted, config), this_host()))
