"""The `copykit` command."""

import argparse
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from copykit import reports
from copykit._core.errors import CopykitError, InputError, listed

#: The exit status that --fail-on asks for. A run that fails exits with 1.
FAILED_ON_A_FINDING = 3
_LESSONS = "copykit-lessons"


def _condition(typed: str) -> tuple[list[str], tuple[str, ...]]:
    """The topics and the verdicts that fail a run."""
    from copykit.auditing.findings import NONE, TOPICS, VERDICTS  # it loads scikit-learn

    topic, _, verdict = typed.rpartition("=")
    if verdict not in VERDICTS or verdict == NONE or (topic and topic not in TOPICS):
        raise argparse.ArgumentTypeError(
            f"the verdict must be found or inconclusive, and any topic one of {listed(TOPICS)}"
        )
    return [topic] if topic else list(TOPICS), VERDICTS[: VERDICTS.index(verdict) + 1]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="copykit", description="Audit and stress-test classifiers.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    report = commands.add_parser("report", help="run a template and write its report")
    report.add_argument("template", metavar="TEMPLATE", help="one of `copykit templates`")
    report.add_argument(
        "-p",
        dest="pairs",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter",
    )
    report.add_argument(
        "-f", dest="file", type=Path, metavar="PARAMS.yaml", help="read parameters; -p overrides them"
    )
    report.add_argument(
        "-o", dest="output", default="out", metavar="FOLDER", help="where to write (default: out)"
    )
    report.add_argument(
        "--fail-on",
        action="append",
        default=[],
        type=_condition,
        metavar="[TOPIC=]VERDICT",
        help=f"exit with {FAILED_ON_A_FINDING} if a finding has this verdict or a graver one: found or inconclusive",
    )
    report.set_defaults(run=_report)
    commands.add_parser("templates", help="list each template and its parameters").set_defaults(
        run=_templates
    )
    lessons = commands.add_parser(
        "lab",
        help="put the lessons in a folder and open JupyterLab there",
        epilog="Options for JupyterLab may follow, such as --port 8890.",
    )
    lessons.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=_LESSONS,
        metavar="FOLDER",
        help="default: %(default)s",
    )
    lessons.add_argument("options", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    lessons.set_defaults(run=lambda arguments: reports.open_lab(arguments.folder, arguments.options))
    return parser


def _report(arguments: argparse.Namespace) -> int:
    if arguments.fail_on and arguments.template not in ("audit", "compare"):
        raise InputError("Only audit and compare have verdicts for --fail-on.")
    stored = {} if arguments.file is None else _read_parameters(arguments.file)
    report = reports.run_report(arguments.template, stored | dict(arguments.pairs), output=arguments.output)
    print(report.html)
    status = 0
    for finding in report.findings:
        if any(
            finding["topic"] in topics and finding["verdict"] in verdicts
            for topics, verdicts in arguments.fail_on
        ):
            print("copykit: {verdict}: {topic}: {text}".format_map(finding), file=sys.stderr)
            status = FAILED_ON_A_FINDING
    return status


def _read_parameters(path: Path) -> dict[str, Any]:
    import yaml

    try:
        # Values stay text until the template types them: YAML would read a column named "no" as False.
        stored = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if not isinstance(stored, dict):
        raise InputError(f"Cannot read {path}: it must hold lines of the form `name: value`.")
    return {name: None if value in ("", "null", "~") else value for name, value in stored.items()}


def _templates(arguments: argparse.Namespace) -> None:
    for template in reports.list_templates():
        print(f"{template.name}: {template.title}")
        for each in template.parameters.values():
            print(f"  {each.name:<14} {'' if each.default is None else each.default!s:<12} {each.help}")
        print()


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if words[:1] == ["lab"] and words[1:] and words[1].startswith("-") and words[1] not in ("-h", "--help"):
        words = ["lab", _LESSONS, *words[1:]]  # argparse passes options on only after a positional argument
    arguments = _parser().parse_args(words)
    if isinstance(sys.stdout, TextIOWrapper):  # a path may hold letters that the output's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return arguments.run(arguments) or 0
    except CopykitError as error:
        print(f"copykit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("copykit: interrupted", file=sys.stderr)
        return 130
