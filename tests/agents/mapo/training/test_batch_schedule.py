from agents.mapo.training.batch_schedule import MIN_POOL_COUNT, POOL_BATCH_COUNT, BatchSchedule
from engine.tables.datasets.wtq import Question
from tests.agents.mapo.staff_table import STAFF


def test_sorted_pools_give_every_question_once_an_epoch():
    count = 2 * POOL_BATCH_COUNT * MIN_POOL_COUNT + 7
    questions = [Question(str(index), "a" * (index % 9), "t", program="p" * (index % 2)) for index in range(count)]
    schedule = BatchSchedule(questions, lambda _: STAFF.table, 2, 0)
    assert sorted(*schedule.get_batch(0, 0, batch) for batch in range(schedule.batch_count)) == list(range(count))
