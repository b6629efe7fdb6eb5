"""The `copykit` command."""

import argparse
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from copykit import reports
from copykit._core.errors import CopykitError, InputError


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
    report.set_defaults(run=_report)
    commands.add_parser("templates", help="list each template and its parameters").set_defaults(
        run=_templates
    )
    lessons = commands.add_parser(
        "lab",
        help="put the lessons in a folder and open JupyterLab there",
        epilog="Options for JupyterLab may follow FOLDER.",
    )
    lessons.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default="copykit-lessons",
        metavar="FOLDER",
        help="default: %(default)s",
    )
    lessons.add_argument("options", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    lessons.set_defaults(run=lambda arguments: reports.open_lab(arguments.folder, arguments.options))
    return parser


def _report(arguments: Any) -> None:
    stored = {} if arguments.file is None else _read_parameters(arguments.file)
    print(
        reports.run_report(arguments.template, stored | dict(arguments.pairs), output=arguments.output).html
    )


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


def _templates(arguments: Any) -> None:
    for template in reports.list_templates():
        print(f"{template.name}: {template.title}")
        for each in template.parameters.values():
            print(f"  {each.name:<14} {'' if each.default is None else each.default!s:<12} {each.help}")
        print()


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, TextIOWrapper):  # a path may hold letters that the output's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.run(arguments)
    except CopykitError as error:
        print(f"copykit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("copykit: interrupted", file=sys.stderr)
        return 130
    return 0
