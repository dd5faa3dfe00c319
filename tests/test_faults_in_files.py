"""Files that are too large or too deeply nested get one short message, with little memory and processor time."""

import io
import sys
import zipfile

import openpyxl
import psutil
import pytest

from engine.errors import InputError
from engine.tables.datasets.scoring import Target
from engine.tables.readers import workbooks
from engine.tables.readers.loading import read_table
from tests.maze_factories import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a memory limit")
if sys.platform == "linux":
    import resource

    from tests.processes import run_command, run_in_child

EXTRA_MEMORY_BYTES, CPU_SECONDS = 400_000_000, 20
MEDALS = ROOT / "assets/tables/medals.csv"
COMMANDS = {
    "maze": lambda path: ["maze", "train", "--maze", path],
    "task": lambda path: ["arc", "train", path],
    "table": lambda path: ["table", "run", path, "(count all_rows)"],
    "program": lambda path: ["table", "run", MEDALS, path],
    "questions": lambda path: ["table", "train", "--train", path],
    "run": lambda path: ["resume", path.rename(path.with_name("run.json")).parent],
}


def create_text_writer(unit, repeat_count, prefix=""):
    return lambda path: path.write_text(prefix + unit * repeat_count, "utf-8")


def create_sparse_writer(size, prefix=b""):
    """The file is sparse, so it uses no disk space."""

    def write_file(path):
        with path.open("wb") as file:
            file.write(prefix)
            file.truncate(size)

    return write_file


def create_zip_writer(build_parts):
    def write_file(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in build_parts().items():
                archive.writestr(name, content)

    return write_file


def create_xlsx_writer(cells, shared_string=""):
    def build_parts():
        openpyxl.Workbook().save(blank := io.BytesIO())
        with zipfile.ZipFile(blank) as archive:
            return {name: archive.read(name) for name in archive.namelist()} | {
                "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
                "xl/sharedStrings.xml": f"<sst><si><t>{shared_string}</t></si></sst>",
            }

    return create_zip_writer(build_parts)


def create_corner_cells_writer(last_cell):
    return create_xlsx_writer("".join(f'<row><c r="{cell}"><v>1</v></c></row>' for cell in ("A1", last_cell)))


def create_ods_writer(row_count, column_count, cell="x"):
    content = (
        f'<table:table table:name="s"><table:table-row table:number-rows-repeated="{row_count}">'
        f'<table:table-cell table:number-columns-repeated="{column_count}" office:value-type="string">'
        f"<text:p>{cell}</text:p></table:table-cell></table:table-row></table:table>"
    )
    mime_type = "application/vnd.oasis.opendocument.spreadsheet"
    return create_zip_writer(
        lambda: {"mimetype": mime_type, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )


def write_zip_bomb(path):
    """Only the central directory is written, since nothing else is read."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = 10**11


FILES = {
    "maze of 10 GB": (create_sparse_writer(10**10), "too large"),
    "maze of 400x400": (create_text_writer("." * 400 + "\n", 400), "limit is 101x101"),
    "task of 10 GB": (create_sparse_writer(10**10), "too large"),
    "task nested": (create_text_writer("[", 10**6), "not JSON"),
    "task with a long row": (create_text_writer("0,", 10**6, '{"train": [{"input": [['), "not JSON"),
    "table of 10 GB": (create_sparse_writer(10**10), "more than 1,000,000,000 bytes"),
    "table of zero bytes": (create_sparse_writer(900_000_000), "is not text"),
    "table beyond memory": (create_sparse_writer(900_000_000, b"caf\xe9,b\n" * 200), "does not fit in memory"),
    "table of many rows": (create_text_writer("1\n", 3 * 10**6), "more than 2,000,000 rows"),
    "table of one line": (create_text_writer(",", 50_000_000, "a"), "row on line 1 has over 4,000,000 characters"),
    "table of one row on many lines": (
        create_text_writer('"\n' + "x" * 50 + '",', 10**5, "a,b\n"),
        "row on line 2 has over",
    ),
    "table of wide rows": (create_text_writer("a," * 300_000 + "\n", 70), "more than 2,000 columns"),
    "table of short rows": (create_text_writer("1,2\n", 10**6, "a," * 1999 + "a\n"), "more than 60,000,000 cells"),
    "table that unpacks to 100 GB": (write_zip_bomb, "unpacked, is too large"),
    "table with a cell in the last corner": (create_corner_cells_writer("XFD1048576"), "more than 60,000,000 cells"),
    "table with a far cell": (create_corner_cells_writer("CB1048576"), "do not fit in memory"),
    "table of a repeated cell": (create_ods_writer(10**6, 16_000), "too large"),
    "table nested": (create_xlsx_writer("<row>" * 10**5 + "</row>" * 10**5), "is empty"),
    "program of 900 MB": (create_sparse_writer(900_000_000), "more than 50,000,000 bytes"),
    "program too long": (create_text_writer("(count all_rows)", 20_000), "at most 200,000 characters"),
    "program nested": (create_text_writer("(", 50_000), "do not nest"),
    "program of open lists": (create_text_writer("[\n", 99_000), "lacks its closing"),
    "program of one long number": (
        create_text_writer("9", 1, "(filter_> all_rows [" + "9" * 190_000 + "x]"),
        "Cannot read 999",
    ),
    "questions of 900 MB": (create_sparse_writer(900_000_000), "more than 50,000,000 bytes"),
    "questions of many lines": (create_text_writer("a\n", 10**7), "has no column id"),
    "questions of one line": (create_text_writer("a\t", 10**7), "more than 100,000 characters"),
    "run nested": (create_text_writer("[", 10**6), "run.json is damaged"),
}


def run_with_limits(arguments):
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + EXTRA_MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    return run_command(*arguments)


@pytest.mark.parametrize("name", FILES)
def test_oversized_file_is_rejected_within_resource_limits(name, tmp_path):
    write_file, cause = FILES[name]
    write_file(path := tmp_path / "file")
    status, message = run_in_child(run_with_limits, COMMANDS[name.split()[0]](path))
    path.unlink(missing_ok=True)
    assert (status, message.count("lookahead: ")) == (2, 1)
    assert cause in message
    assert len(message) < 1000


@pytest.mark.parametrize(
    "write_file",
    [
        create_xlsx_writer('<row><c t="s"><v>0</v></c></row>' * 10_000, "x" * 30_000),
        create_ods_writer(10_000, 1, "x" * 30_000),
    ],
)
def test_workbook_with_repeated_long_text_hits_worker_memory_limit(write_file, tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MIN_MEMORY_BYTES", 100_000_000)
    write_file(tmp_path / "book")
    with pytest.raises(InputError, match="do not fit in memory"):
        read_table(tmp_path / "book")


def test_many_footnote_markers_are_read_within_resource_limits(tmp_path):
    (tmp_path / "marks.csv").write_text(f"Name,Points\nAsh,3\nElm,5\nOak{'[1]' * 40_000}?*,7\n")
    assert run_in_child(run_with_limits, COMMANDS["table"](tmp_path / "marks.csv"))[1].endswith("Answer: 3\n")


def score_footnoted_answer():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    return Target(["Oak" + "[1]" * 100 + "?"]).accepts_prediction(["oak" + "[1]" * 100 + "?[2]"])


def test_answer_with_many_footnote_markers_is_scored_within_cpu_limit():
    assert run_in_child(score_footnoted_answer)
