from agents.mapo.data.written_questions import WRITTEN_DIRECTORY, list_written_tables, read_table_questions

SAMPLE_INTERVAL_TABLES = 20


def test_every_table_has_a_question_file():
    table_stems, question_stems = ({path.stem for path in WRITTEN_DIRECTORY.glob(glob)} for glob in ("*.csv", "*.tsv"))
    assert table_stems
    assert table_stems == question_stems


def test_sampled_programs_give_an_answer():
    for table_name in list_written_tables()[::SAMPLE_INTERVAL_TABLES]:
        for question in read_table_questions(table_name):
            assert question.expected.row_count, question.id


def test_answer_is_ordered_only_if_the_program_sorts():
    questions = read_table_questions("written:/bus_delays.csv")
    assert {question.expected.is_ordered for question in questions if "(top " in question.program} == {False}
    assert {question.expected.is_ordered for question in questions if "(sort_desc " in question.program} == {True}
