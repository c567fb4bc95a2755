"""From a file to rows: which packed file, which sheet, and which reader."""

from dataclasses import replace

from factions.base.errors import InputError
from factions.graph.notes import Note, note
from factions.graph.rows import Rows
from factions.io import formats
from factions.io.columns import is_header, plain
from factions.io.dividing import stack
from factions.io.objects.dataframes import read_frame
from factions.io.options import Options, Picker, ambiguous
from factions.io.parquet import read_parquet
from factions.io.sides import settle_sides
from factions.io.sources import Source, unpacked
from factions.io.tables import source_takes
from factions.io.text import decode
from factions.io.text_tables import read_text_table
from factions.io.workbooks import EDGE_SHEETS, NODE_SHEETS, manifest_in, sheet_names, sheet_text


def _read_sheet(text: str, name: str, options: Options) -> Rows:
    rows = read_text_table(text, name, replace(options, separator="\t"))
    rows.notes = [
        note("sheet_table", header=n.facts["header"]) if n.kind == "text_table" else n for n in rows.notes
    ]
    return rows


def _best_sheet(source: Source, names: list[str], options: Options) -> tuple[str, Rows]:
    """The sheet that reads most surely as a network. Its name decides only between equals."""
    ranks: dict[str, tuple[bool, bool, int]] = {}
    outcomes: dict[str, Rows | InputError] = {}
    for name in sorted(names, key=lambda name: plain(name) not in EDGE_SHEETS):
        if ranks and max(ranks.values()) == (True, True, 2) and plain(name) not in EDGE_SHEETS:
            break
        text, is_favoured = sheet_text(source, name), plain(name) in EDGE_SHEETS
        try:
            outcomes[name] = rows = _read_sheet(text, source.name, options)
            evidence = rows.evidence if len(rows.sources) else -1
        except InputError as error:  # a fault in the right sheet must not hand the choice to another
            lines = [line.split("\t") for line in text.split("\n", 20)[:20]]
            outcomes[name], evidence = error, 2 if any(map(is_header, lines)) else 0 if "\t" in text else -2
        is_roster = plain(name) in NODE_SHEETS and options.format != "nodes"
        ranks[name] = not is_roster and evidence > -2, is_favoured, evidence
    best = [name for name in names if ranks.get(name) == max(ranks.values())]
    if len(best) > 1 and max(ranks.values())[2] >= 0:
        readings = {f"'{name}'": {"layer": name} for name in best[:8]} | {"all, as layers": {"layer": best}}
        raise ambiguous(source.name, "several sheets could hold the ties", readings)
    if isinstance(outcome := outcomes[best[0]], InputError):
        raise outcome
    return best[0], outcome


def _read_workbook(source: Source, options: Options) -> Rows:
    names = sheet_names(source)
    if picked := options.picker.pick(names, "sheet"):
        name, rows = names[picked[0]], _read_sheet(sheet_text(source, names[picked[0]]), source.name, options)
    else:
        try:
            name, rows = _best_sheet(source, names, options)
        except InputError:
            if len(names) > 1:
                options.picker.require_taken(source.name)
            raise
    if others := [other for other in names if other != name]:
        source.notes.append(note("sheet", chosen=name, others=others))
    rows.roster = (
        source if len(rows.sources) and any(plain(other) in NODE_SHEETS for other in others) else None
    )
    rows.manifest = manifest_in(source)
    return rows


def _read_text(source: Source, options: Options) -> Rows:
    guesses: list[Note] = []
    text = decode(source.data, source.name, options.encoding, guesses)
    if guesses and (declared := formats.declared_encoding(text)):
        text, guesses = decode(source.data, source.name, declared), []
    source.notes += guesses
    source.data = b""  # a large file should not be held twice
    format = options.format or formats.recognise(text)
    if format in formats.FORMATS:
        return formats.read_format(str(format), text, source.name, options)
    rows = read_text_table(text, source.name, options)
    rows.takes |= source_takes(source)
    return rows


def _read_part(source: Source, options: Options) -> Rows:
    source = unpacked(source, options.picker)
    if source.is_parquet:
        rows = read_frame(read_parquet(source), source.name, options)
    elif source.is_workbook:
        if options.format in formats.FORMATS:
            raise InputError(
                f"{source.name} is a workbook, so format='{options.format}' cannot apply. Leave it out."
            )
        rows = _read_workbook(source, options)
        rows.takes |= source_takes(source)
    else:
        rows = _read_text(source, options)
    rows.notes[:0] = source.notes
    return rows


def read_file(source: Source, options: Options) -> Rows:
    """If `layer=` names several packed files, sheets or graphs, each is read by itself, and becomes a layer."""
    picker = options.picker
    spare = replace(source, notes=list(source.notes)) if len(picker.wanted) > 1 else None
    rows = _read_part(source, options)
    if spare is not None and len(picker.taken) == 1:
        layers = {picker.taken[0]: rows}
        for wanted in picker.wanted[1:]:
            own = Picker([wanted])
            other = _read_part(replace(spare, notes=list(spare.notes)), replace(options, picker=own))
            own.require_taken(source.name)
            layers[own.taken[0] if own.taken else str(wanted)] = other
        for each in layers.values():
            each.notes = [
                finding for finding in each.notes if finding.kind not in ("sheet", "part", "unpacked")
            ]
            settle_sides(each, options.two_mode)
        rows = replace(stack(layers, source.name), roster=rows.roster)
    rows.path, rows.checksum = source.path, source.checksum
    rows.takes.add("format")
    return rows
