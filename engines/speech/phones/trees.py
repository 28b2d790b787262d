"""Tying states: a tree for each state of each unit asks about the phone before it, and may ask
for the language."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from sluport.engines.speech.phones.alignment import totals
from sluport.engines.speech.phones.articulation import feature_names, features
from sluport.engines.speech.phones.hmm import FIRST_SPOKEN, STATES, Integers, Path, Scores
from sluport.schemas.acoustic import Phone

# A leaf has at least so many frames, and a question must gain this many times what one that is
# asked at random would.
_LEAST_FRAMES, _LEAST_GAIN = 100, 6.0
_MAX_LEAVES = 24


class Trees(NamedTuple):
    # By phone, the phone before it, and state.
    tying: Integers
    questions: int = 0
    language_questions: int = 0
    text: str = ""


def unit_numbers(phones: Sequence[Phone]) -> Integers:
    """By the number of a phone. Silence and garbage are units of their own."""
    units = np.unique([phone.unit for phone in phones], return_inverse=True)[1]
    return np.concatenate([np.arange(FIRST_SPOKEN), FIRST_SPOKEN + units])


def untied(phones: Sequence[Phone]) -> Integers:
    """Three states for each unit, whatever the context."""
    units = unit_numbers(phones)
    return np.tile((STATES * units[:, None] + np.arange(STATES))[:, None], (1, len(units), 1))


def _context_questions(phones: Sequence[Phone]) -> dict[str, Integers]:
    """Each one's answer for every phone. They see its unit alone, and so not its language."""
    usual = {phone.unit: phone.phone for phone in sorted(phones, key=lambda phone: phone.count)}
    ends = np.array([features(usual[phone.unit])[-1] for phone in phones])
    answers = {f"after +{name}": ends[:, n] > 0 for n, name in enumerate(feature_names())}
    answers |= {f"after {unit}": np.array([p.unit == unit for p in phones]) for unit in usual}
    pause = np.arange(FIRST_SPOKEN + len(phones)) < FIRST_SPOKEN
    padded = {name: np.pad(answer, (FIRST_SPOKEN, 0)) for name, answer in answers.items()}
    return {
        name: answer.astype(int) for name, answer in ({"after a pause": pause} | padded).items()
    }


def grow_trees(
    phones: Sequence[Phone], frames: Scores, path: Path, language_question: bool
) -> Trees:
    """The `frames` vary alike in every direction within a state, so the question that most lowers
    their squared error is the one that most raises their likelihood."""
    tying, units = untied(phones), unit_numbers(phones)
    seen = np.ravel_multi_index((path.phones, path.lefts, path.states), tying.shape)
    counts, sums = totals(frames, seen, tying.size)
    contexts = _context_questions(phones)
    languages = sorted({phone.language for phone in phones}) if language_question else []
    spoken = np.array([""] * FIRST_SPOKEN + [phone.language for phone in phones])
    names = [*contexts, *(f"the language is {language}" for language in languages)]
    centres, lefts, _ = np.indices(tying.shape).reshape(3, -1)
    columns = [answer[lefts] for answer in contexts.values()]
    answers = np.stack(columns + [spoken[centres] == language for language in languages], 1)
    flat, tied = tying.ravel().copy(), STATES * FIRST_SPOKEN
    asked, text = list[int](), []
    for unit, state in product(range(FIRST_SPOKEN, units.max() + 1), range(STATES)):
        rows = np.flatnonzero(tying.ravel() == STATES * unit + state)
        heard, leaves = rows[counts[rows] > 0], np.zeros(len(rows), int)
        if (total := counts[heard].sum()) >= 2 * _LEAST_FRAMES:
            tree = DecisionTreeRegressor(
                min_weight_fraction_leaf=_LEAST_FRAMES / total,
                # Its impurity is a mean, over the frames and over the dimensions.
                min_impurity_decrease=_LEAST_GAIN / total,
                max_leaf_nodes=_MAX_LEAVES,
                random_state=0,
            ).fit(answers[heard], sums[heard] / counts[heard, None], counts[heard])
            leaves = np.unique(tree.apply(answers[rows]), return_inverse=True)[1]
            asked += [question for question in tree.tree_.feature if question >= 0]
            title = f"{phones[centres[rows[0]] - FIRST_SPOKEN].unit}, state {state + 1}"
            text += [title, *_outline(tree, names)]
        flat[rows] = tied + leaves
        tied += leaves.max() + 1
    about_language = sum(question >= len(contexts) for question in asked)
    return Trees(flat.reshape(tying.shape), len(asked), int(about_language), "\n".join(text) + "\n")


def _outline(
    tree: DecisionTreeRegressor, names: Sequence[str], node: int = 0, lead: str = "  "
) -> list[str]:
    nodes, indent = tree.tree_, " " * (len(lead) - len(lead.lstrip()) + 2)
    if nodes.feature[node] < 0:
        return [f"{lead}{nodes.weighted_n_node_samples[node]:.0f} frames"]
    return [
        f"{lead}{names[nodes.feature[node]]}?",
        *_outline(tree, names, nodes.children_right[node], f"{indent}yes: "),
        *_outline(tree, names, nodes.children_left[node], f"{indent}no: "),
    ]
