"""The guide that F1 opens."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from desktop.widgets.base.factories import create_vbox

MAZE_GUIDE_HTML = """
<h3>What you are watching</h3>
<p>The blue agent observes only a small image and a reward: +1 at the orange goal, −0.001 for any other step.
A <b>generator</b> learns to predict the frame that each action would lead to. Applied repeatedly, it builds the
<b>lookahead tree</b>. A branch scores its predicted rewards, plus any subgoal bonus, plus the <b>Q-network</b>'s value
of the frame where it ends. The agent takes the first step of the best branch.</p>
<p>A <b>subgoal</b> gives a bonus of 1/√N the Nth time it is reached, once an episode. The agent finds its own:
unexplored branches (?) at first, then junctions on its best route (1, 2, …). Yours are lettered.</p>
<h3>Other worlds</h3>
<p><b>World</b>, at the left of the toolbar, chooses a maze, Sokoban, MiniGrid, a classic environment or your own. Open
or drop an XSB or Boxoban file to train on its levels. Where the layout changes in every episode, the agent learns the
rules instead, and its subgoals are events, such as holding a key.</p>
<h3>Editing subgoals</h3>
<p><b>Click</b> a cell to add a subgoal, <b>drag</b> one to move it, <b>right-click</b> one to pin or delete it. The
agent goes to a new one at once, and then for as long as its bonus outweighs the detour. A <b>pinned</b> one is visited
in every episode. By keyboard: Shift+arrows move a cursor over the maze, and Enter adds or selects.</p>
<p><b>Click a node</b> to freeze the tree and see its score; the wheel zooms and a drag pans.
To learn whether an edit helps, <b>fork</b> the run and edit the fork.</p>
<h3>Playing yourself</h3>
<p><b>P</b> or an <b>arrow key</b> pauses the agent and lets you play; <b>Esc</b> returns to it. Outside a maze, each
action is listed beside its key:</p>
<table cellspacing='5'>
<tr><td><b>Arrows</b></td><td>Actions named for a direction. In MiniGrid: turn left, turn right and forward</td></tr>
<tr><td><b>Digits</b></td><td>Other actions, such as pick up and toggle</td></tr>
<tr><td><b>U, Backspace or Ctrl+Z</b></td><td>Undo a move in Sokoban</td></tr>
<tr><td><b>R</b></td><td>Restart the level or episode</td></tr>
<tr><td><b>N and B</b></td><td>Next and previous level or episode</td></tr>
</table>
<h3>Do subgoals help?</h3>
<p>The button of that name trains one agent with subgoals beside one without. One seed proves little, so <b>Repeat on
five seeds</b> then plots the means. <b>Compare</b> does the same for any settings.</p>
"""
TABLES_GUIDE_HTML = """
<h3>Stepping through a program</h3>
<p>A program is a list of <b>steps</b> in brackets. Each names a function, the rows to work on, and perhaps a value and
a column: <code>(filter_= all_rows ["Europe"] r.continent-str)</code>. Its result gets the next name, v0, v1 and so on,
for later steps to use. The last result is the <b>answer</b>.</p>
<p><b>Step</b>, or click any step, to see it on the table: the rows it kept are green, those it dropped are gray, and
the cells it used are outlined. Groups are colored bands, which collapse into a <b>result table</b> with a chart.</p>
<h3>Writing one</h3>
<p>Type <b>(</b> and choose from the list, which holds only what can come next; Tab or Enter takes a choice and Esc
closes the list. A column ends in -str for its text, -num for its numbers and -date for its dates.</p>
<h3>Your own table</h3>
<p>Open, drop or paste it. Each <b>header</b> gives the column's name in programs and how it was read; click it to
change that. Totals, subtotals and averages are gray and left out; <b>Count summary rows</b> restores them.</p>
<h3>Asking</h3>
<p>Type a question, and a model writes the program. <b>Confident</b> answers were correct at least eight times in ten on
questions that it was not trained on. Read the steps of a <b>guess</b>, or click another candidate.
A <b>follow-up</b>, such as "and in 2020?" or "by region?", edits the last program. <b>Teach</b> corrects the
model with a program that you fixed, or a word that you link to the table.</p>
<h3>Training and analysis</h3>
<p><b>MAPO</b> learns from questions and answers alone. It keeps a <b>buffer</b> of programs that gave the correct
answer, and learns from those and from fresh samples. <b>Gold programs</b> come from models trained on those same
questions; comparing predictions with them shows which functions go wrong.</p>
"""
ARC_GUIDE_HTML = """
<h3>Choosing a task</h3>
<p>A task gives a few <b>demonstrations</b>, each an input grid and its output, and asks for the output of a <b>test
input</b>. Choose one under <b>Tasks</b>, or open or drop your own JSON file or directory. <b>Solved in study</b>
keeps those that DreamerV3 got right in the bundled study.</p>
<h3>Watching it learn</h3>
<p>The policy <b>selects</b> cells and paints them, and the reward is for the cells that it corrects. The heat maps show
how likely it is to select each cell. It gives two <b>attempts</b> for a test input; click a predicted cell to see what
decided it.</p>
<p><b>DreamerV3</b> learns a <b>world model</b> that predicts the next grid and reward, and trains its policy only in
that model's imagination. The <b>rollout</b> shows those predictions above what really happens, and the <b>tree</b>
shows them for the likeliest actions; click a node to freeze it. The <b>time-invariant</b> Dreamer also has to redraw
each grid from its memory at another step. The <b>actor-critic</b> has no world model. <b>All three agents</b> trains
them together.</p>
<p>Training pauses when the search ends, or after a minute, and Start continues it. <b>Solution</b> steps through the
best episode on the test input, whose output no agent sees.</p>
<h3>Giving hints</h3>
<p>Switch a <b>prior</b> on or off, <b>paint a subgoal</b>, give an <b>attempt</b> from Play, or click a cell of a test
prediction and <b>mark it wrong</b>. The agents start again with the hint, and Undo removes it. A run that had a hint on
a test input does not count as solved.</p>
<h3>Playing it yourself</h3>
<p><b>Drag</b> to select, with Shift to add, then pick a color (0 to 9) or an operation; the arrow keys move the
selected cells. <b>Paint</b> and <b>Fill</b> work in the chosen color. By keyboard: Ctrl+arrows select one cell, and
Shift+arrows stretch that to a box.</p>
<h3>Many tasks at once</h3>
<p>On the <b>Map</b>, tasks lie close when their models expect the same kinds of action to give a reward. Point at a dot
to see its task, neighbors and cluster, and click it to train. <b>Compare</b> sets the agents beside each other and
beside plain search, and tests the clusters. <b>Run a study</b> makes both again, on your own tasks if you like.</p>
"""


RUNS_GUIDE_HTML = """
<h3>Comparing</h3>
<p>Every run is saved as it trains. Select several, with Ctrl or Shift, to plot them together: those that differ only
in seed become one curve, in a 95% confidence band. <b>Compare seeds</b> trains such a set, in a maze or in your own
Gymnasium environment, and <b>Export</b> saves the figure or the metrics.</p>
<h3>Going back</h3>
<p><b>Timeline</b> replays a run at any step, and <b>Export</b> saves it as a video. <b>Fork here</b> makes a new run
with the same past, so that any gap between the two comes from your edits.</p>
<h3>Side by side</h3>
<p>Select two to four maze or ARC runs, then open <b>Side by side</b>: they play step for step above one plot.
<b>New</b> there also shows a fork beside its parent, GATS beside DQN, or you against the agent.</p>
<h3>Studies</h3>
<p>These are the papers' experiments. The bundled results are shown at once, and you can run each yourself.</p>
"""
GUIDE_HTML_BY_WORKSPACE = {
    "Maze": MAZE_GUIDE_HTML,
    "Tables": TABLES_GUIDE_HTML,
    "ARC": ARC_GUIDE_HTML,
    "Runs": RUNS_GUIDE_HTML,
}
KEYBOARD_GUIDE_HTML = """
<h3>Keyboard</h3>
<p><b>Tab</b> and <b>Shift+Tab</b> go from control to control, and <b>Enter</b> presses a button. <b>Alt</b> with an
underlined letter opens a menu. In a lookahead tree, Enter picks the root, the arrows move from there, and Esc
deselects. On this page:</p>
"""


def show_guide(window: QWidget, workspace: str, actions: list[QAction]) -> None:
    native_format = QKeySequence.SequenceFormat.NativeText
    keys = {
        " or ".join(key.toString(native_format) for key in action.shortcuts()): action.property("first_text")
        for action in actions
        if not action.shortcut().isEmpty()
    }
    rows = "".join(f"<tr><td><b>{escape(key)}</b></td><td>{text.rstrip('…')}</td></tr>" for key, text in keys.items())
    dialog = QDialog(window)
    dialog.setWindowTitle("Lookahead Lab guide")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    text = QTextBrowser()
    text.document().setDocumentMargin(14)
    text.setHtml(f"{GUIDE_HTML_BY_WORKSPACE[workspace]}{KEYBOARD_GUIDE_HTML}<table cellspacing='5'>{rows}</table>")
    dialog.setLayout(create_vbox(text))
    dialog.resize(660, 660)
    dialog.show()
