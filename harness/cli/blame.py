"""Find the smallest set of edits that breaks each broken case, by running mixes of the two sides live."""

from argparse import ArgumentParser, Namespace

from harness.api.blame import blame, save_mended
from harness.cli import options
from harness.cli.outputs import write_report
from harness.files.reading import shown
from harness.files.writing import write_json
from harness.messages import msg
from harness.reporting.screen import Screen
from harness.reporting.terminal_blame import show_blame, show_plan
from harness.shell import command


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="VARIANT", help="the old and the new; with --base, the agent")
    options.add_base(parser)
    options.add_selection(parser)
    parser.add_argument("--budget", type=options.positive, metavar="RUNS", help="the most runs of a case to make")
    options.add_live(parser, record=False)
    parser.add_argument("--dry-run", action="store_true", help="list the edits and the cases, and run nothing")
    parser.add_argument("--save", metavar="NAME", help="write the prompt without the guilty edits as this variant")
    parser.add_argument("--keep", action="store_true", help="put the recordings among the cassettes, to be committed")
    options.add_json(parser)
    options.add_html(parser)
    parser.set_defaults(record="missing")


def execute(args: Namespace) -> int:
    with options.request_of(args) as request:
        found, variant = blame(
            args.sources, args.base, request, args.budget, dry_run=args.dry_run, keep=args.keep, save=args.save
        )
    screen, base = Screen(), ["--base", args.base] if args.base else []
    if args.dry_run:
        show_plan(screen, found)
        return 0
    same = [*base, *args.sources, *(word for tag in args.tag for word in ("--tag", tag))]
    same += [word for name in ("budget", "trials") if vars(args)[name] for word in (f"--{name}", str(vars(args)[name]))]
    can_save = found.mended_prompt is not None and not found.mixer.prompt_in_code and not args.save
    save = command("blame", *same, "--save", "mended", cases=args.case) if can_save else None
    show_blame(screen, found, save)
    if args.json:
        write_json(args.json, found.to_dict())
    if args.html:
        from harness.reporting.html.blame import blame_page

        write_report(args.html, blame_page(found, save, args.lang, redact=args.redact))
    if args.save:
        path, sides = save_mended(found, variant, args.save), base or [found.a_name]
        gate = command("gate", *sides, f"{variant.agent}@{args.save}", "--record", "missing")
        screen.line(msg("Wrote {path}. Read it over. Gate it: {command}", path=shown(path), command=gate), "cyan")
        if variant.config.default is None:
            screen.line(
                msg('There are several prompts now, so put default = "{name}" in agent.toml.', name=variant.name),
                "yellow",
            )
    return 3 if found.incomplete else 0
