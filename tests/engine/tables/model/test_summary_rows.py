import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table
from engine.tables.output.run_report import run_to_json
from engine.tables.readers.loading import parse_table


@pytest.mark.parametrize(
    ("last_row", "is_total"),
    [
        ("Total,,50", True),
        ("Grand total:,,49", True),
        ("Total,,", True),
        ("合計,,50", True),
        ("Total sales,,50", True),
        ("All regions,,50", True),
        (",,50", True),
        ("Total,France,35", False),
        ("Total Recall,US,35", False),
        ("Eni,Italy,50", False),
        (",,35", False),
    ],
)
def test_last_row_is_classified_as_total_or_data(last_row, is_total):
    table = parse_table(f"Name,Country,Sales\nShell,UK,30\nRepsol,Spain,20\n{last_row}\n")
    assert table.has_total is is_total
    assert run_program(table, "(count all_rows)").get_answer() == [3 - is_total]
    assert run_program(table.with_options(keep_total=True), "(count all_rows)").get_answer() == [3]


def test_repeated_row_is_no_total_of_itself_and_a_small_amount():
    table = parse_table('Id,Name,Amount,Day\n#0,A,$0.10,31 Dec 1999\n#1,,"$-1,200.50",\n#2,,"$-1,200.50",\n')
    assert run_program(table, "(count all_rows)").get_answer() == [3]


def test_functions_skip_total_of_long_table():
    table = Table.from_rows(["n", "x"], [*(["a", "0"] for _ in range(98)), ["b", "5"], ["Total", "5"]])
    assert table.length == 99
    assert run_program(table, "(last all_rows) (next v0)").get_answer() == []
    assert run_program(table, "(last all_rows) (same_as v0 r.x-num)").get_answer() == []


def build_table(text):
    """Rows are separated by "/", and a summary row starts with "!". Returns the table and those rows' indices."""
    lines = [line.strip() for line in text.split("/")]
    rows = [line.removeprefix("!").split(",") for line in lines]
    expected = [index for index, line in enumerate(lines) if line.startswith("!")]
    return Table.from_rows("abcdefg"[: len(rows[0])], rows), expected


SUMMARIES = {
    "suffix": "East,Ash,11/East,Elm,25/!East Total,,36/West,Fir,7/West,Oak,90/!West Total,,97/!Grand Total,,133",
    "prefix": "East,Ash,11/East,Elm,25/!Total East,,36/West,Fir,7/!Total West,,7",
    "subtotal": "Ash,11/Elm,25/!Subtotal,36/Fir,7/Oak,90/!Sub-total,97/!Total,133",
    "second column": "East,Ash,11/East,Elm,25/!East,Total,36/West,Fir,7/West,Oak,90/!West,Total,97",
    "year groups": "2023,Q1,11/2023,Q2,25/!2023 Total,,36/2024,Q1,7/2024,Q2,90/!2024 Total,,97",
    "year and label": "2023,Men,11/2023,Women,25/!2023,All,36/2024,Men,7/2024,Women,90/!2024,All,97",
    "nested": "EU,FR,Nice,3/EU,FR,Lyon,8/!EU,FR Total,,11/EU,IT,Rome,20/!EU,IT Total,,20/!EU Total,,,31"
    "/AS,JP,Kobe,5/AS,JP,Nara,9/!AS,JP Total,,14/!AS Total,,,14/!Grand Total,,,45",
    "nested without groups": "Ash,3/Elm,8/!Total trees,11/Ivy,20/Hop,6/!Total vines,26/!Total plants,37/Cod,5/Eel,9"
    "/!Total fish,14",
    "unlabeled": "East,Ash,11/East,Elm,25/!,,36/West,Fir,7/West,Oak,90/!,,97/!,,133",
    "unlabeled and total": "Ash,11/Elm,25/!,36/Fir,7/!,7/Oak,90/Yew,4/!,94/!Total,137",
    "group name only": "East,Ash,11/East,Elm,25/!East,,36/West,Fir,7/West,Oak,90/!West,,97",
    "group name once": "East,Ash,11/,Elm,25/,Yew,2/!,,38/West,Fir,7/,Oak,90/,Box,1/!,,98",
    "above groups": "!East,,36/,Ash,11/,Elm,25/!West,,97/,Fir,7/,Oak,90",
    "pivot": "!East,36/Ash,11/Elm,25/!West,97/Fir,7/Oak,90/!Grand Total,133",
    "stale": "Ash,11/Elm,25/!Total,36/Fir,7/Oak,90/!Total,95/Yew,1/Box,5/!Total,6",
    "invoice": "Ash,2,10/Elm,1,30/!,Subtotal,40/Tax,,4/!,Total,44",
    "first": "!Total,43/Ash,11/Elm,25/Fir,7",
    "first, weak label": "!All trees,43/Ash,11/Elm,25/Fir,7",
    "first and subtotals": "!Total,133/Ash,11/Elm,25/!Total east,36/Fir,7/Oak,90/!Total west,97",
    "first and average": "!Total,43/!Average,14.3/Ash,11/Elm,25/Fir,7",
    "statistics": "Ash,11/Elm,25/Fir,7/!Total,43/!Average,14.33/!Min,7/!Max,25/!Count,3/!Median,11/!Std dev,9.5",
    "average first": "Ash,11/Elm,25/Fir,7/!Average,14/!Total,43",
    "average alone": "Ash,11/Elm,25/Fir,7/!Mean,14.3",
    "extremes": "Ash,11/Elm,25/Fir,7/!Min,7/!Max,25",
    "qualified average": "Ash,11/Elm,25/Fir,7/!Total sales,43/!Average per shop,14.33",
    "group averages": "East,Ash,11/East,Elm,25/!East Average,,18/West,Fir,7/West,Oak,90/!West Average,,48.5",
    "single-row group": "Ash,11/Elm,25/!Total for May,36/Fir,7/!Total for June,7",
    "count alone": "Ash,11/Elm,25/Fir,7/!Count,3",
    "German": "Ash,11/Elm,25/!Zwischensumme,36/Fir,7/Oak,90/!Zwischensumme,97/!Summe,133/!Durchschnitt,33.25",
    "company in a group": "Shell,UK,30/Total,France,35/!Subtotal,,65/Eni,Italy,9/BP,UK,4/!Subtotal,,13",
    "company and total": "Shell,30/Total,35/Eni,9/!Total,74",
    "name before total": "Ann,3/Bob,5/Max,5/!Total,13",
}
DATA = {
    "company first": "Total,France,50/Shell,UK,30/Repsol,Spain,20",
    "company within": "Shell,UK,30/Repsol,Spain,20/Total,France,50/BP,UK,70",
    "largest company": "Total,200/Eni,100/Repsol,50",
    "rating": "Excellent,40/Good,20/Average,30/Poor,10",
    "last rating": "Good,40/Poor,20/Average,12",
    "ratings": "Ash,Average,3/Elm,Good,4/Fir,Average,3/Oak,Poor,1/Yew,Average,3",
    "names": "Ann,3/Bob,5/Max,5",
    "two names": "Ann,3/Bob,5/Min,4/Max,9",
    "films": "Alien,11/Total Recall,26/The Sum of All Fears,19/Mad Max,8/All That Jazz,4",
    "products": "Colgate,3/Colgate Total,4/iPhone,900/iPhone Max,1100",
    "category": "Partial,2/Total,2/Partial,3/Total,7/Annular,1/Total,4/Partial,9",
    "missing name": "Ash,10/Elm,20/,30/Fir,7",
    "duplicates": ",Ash,5/,Ash,5/East,Elm,7/East,Fir,2/West,Oak,9",
    "blank remarks": "Ash,3,/Elm,3,new/Fir,6,/Oak,6,/Yew,2,old",
    "equal products": "Crest,4/Colgate Total,4/Elmex,9",
    "measures": "Total assets,500/Total debt,120/Average salary,41/Headcount,12",
}


@pytest.mark.parametrize("text", SUMMARIES.values(), ids=SUMMARIES)
def test_summary_rows_are_found(text):
    table, expected = build_table(text)
    assert table.summary_rows == expected


@pytest.mark.parametrize("text", DATA.values(), ids=DATA)
def test_data_rows_with_a_summary_keyword_are_kept(text):
    assert build_table(text)[0].summary_rows == []


@pytest.mark.parametrize(
    ("program", "expected", "expected_when_kept"),
    [
        ("(first all_rows) (hop v0 r.a-str)", ["Ash"], ["Total"]),
        ("(last all_rows) (hop v0 r.a-str)", ["Oak"], ["Total west"]),
        ('(filter_= all_rows ["Elm"] r.a-str) (next v0) (hop v1 r.a-str)', ["Fir"], ["Total east"]),
        ('(filter_= all_rows ["Fir"] r.a-str) (previous v0) (hop v1 r.b-num)', [25], [36]),
        ('(filter_= all_rows ["Oak"] r.a-str) (next v0)', [], [["Total west", "97"]]),
        ("(sum all_rows r.b-num)", [133], [399]),
    ],
)
def test_programs_skip_summary_rows_unless_they_are_kept(program, expected, expected_when_kept):
    table, _ = build_table(SUMMARIES["first and subtotals"])
    assert run_program(table, program).get_answer() == expected
    assert run_program(restored := table.with_options(keep_total=True), program).get_answer() == expected_when_kept
    assert run_program(restored.with_options(keep_total=False), program).get_answer() == expected


def test_notes_list_the_first_summary_rows_and_count_the_rest():
    result = run_to_json(run_program(build_table(SUMMARIES["statistics"])[0], "(count all_rows)"))
    assert result["total_row_left_out"] is True
    assert result["notes"][1].endswith("Average | 14.33")
    assert result["notes"][5:] == ["Left out likewise: 2 more summary rows."]


@given(
    st.lists(st.lists(st.integers(1, 10**6), min_size=2, max_size=5), min_size=2, max_size=6),
    st.sampled_from(["{} Total", "Total {}", "Subtotal", "Total", ""]),
    st.booleans(),
)
def test_programs_see_exactly_the_data_rows_of_a_grouped_table(groups, label, has_grand_total):
    data, rows = [], []
    for group_index, amounts in enumerate(groups):
        name = f"Region{group_index}"
        group = [[name, f"Shop {len(data) + index}", str(amount)] for index, amount in enumerate(amounts)]
        data += group
        rows += [*group, [label.format(name), "", str(sum(amounts))]]
    rows += [["Grand Total", "", str(sum(map(sum, groups)))]] * has_grand_total
    table = Table.from_rows(["Region", "Shop", "Sales"], rows)
    assert [table.get_row(row) for row in range(table.length)] == data
    assert [table.get_row(row) for row in table.source_order] == rows
