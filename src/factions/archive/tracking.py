"""Groups that were followed through waves, as files for other tools."""

import os

import pandas as pd

from factions.archive.exporting import TABLE_FORMATS, check_format, require_distinct_ids, to_json, write_table
from factions.archive.saving import save
from factions.archive.workbooks import write_workbook
from factions.evaluate.tracking.result import Tracking
from factions.runtime.files import whole_file

TRACKING_FORMATS = (*TABLE_FORMATS, ".factions")


def export(tracking: Tracking, path: str | os.PathLike[str]) -> None:
    extension = check_format(path, TRACKING_FORMATS)
    if extension == ".factions":
        return save(tracking, path)
    if extension != ".json":
        require_distinct_ids(tracking.graph.ids)
    if extension not in (".json", ".xlsx"):
        return write_table(tracking.to_frame(), path, tracking._inputs)
    with whole_file(path, tracking._inputs) as stream:
        if extension == ".json":
            stream.write(to_json(tracking.to_dict()).encode())
        else:
            account = f"{tracking.summary()}\n\n{tracking.methods()}".split("\n")
            tables = {
                name: tracking._table_for_file(name) for name in ("labels", "moves", "events", "transitions")
            }
            sheets = {
                "memberships": tracking.to_frame(),
                **tables,
                "summary": pd.DataFrame({"summary": account}),
            }
            write_workbook(stream, sheets)
