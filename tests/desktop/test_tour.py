from engine.arc.library import DEFAULT_TASK_ID
from tests.maze_factories import create_manifest


def test_tour_is_offered_until_it_is_answered(launch):
    user = launch()
    tour = user.window.tour
    tour.offer_on_first_launch()
    user.wait_until(tour.isVisible)
    user.click_action_button(tour.close_action)
    tour.offer_on_first_launch()
    assert (tour.isVisible(), tour._poll_timer.isActive()) == (False, False)


def test_tour_edits_a_subgoal_steps_a_program_and_trains_on_a_task(launch, monkeypatch):
    user = launch(create_manifest(size=5))
    user.pause_training()
    tour, arc, started_tasks = user.window.tour, user.window.arc_workspace, []
    monkeypatch.setattr("desktop.arc.workspace.warm_up_learner", tuple)
    monkeypatch.setattr(arc.training_page, "start_training", started_tasks.append)
    tour.start_action.trigger()
    debugger = user.window.tables_workspace.query_page.debugger
    for is_ready in (
        lambda: True,
        debugger.step_controls.step_action.isEnabled,
        lambda: arc.selected_task and arc.selected_task.id == DEFAULT_TASK_ID,
    ):
        user.wait_until(is_ready)
        user.click_action_button(tour.perform_action)
        user.wait_until(lambda: tour.is_step_done)
        user.click_action_button(tour.next_action)
    assert (len(user.user_subgoals), debugger.position, started_tasks[0].id) == (1, 1, DEFAULT_TASK_ID)
    assert not tour.isVisible()
