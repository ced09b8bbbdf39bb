"""Choosing what to label, and learning from the rest."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nirscene
from benchmarks import tasks
from benchmarks.questions import Teacher
from nirscene.offline.questions import choose_questions, estimate, guess
from nirscene.offline.synthetic import write_dataset


def clusters(sizes, seed=0):
    """Vectors in tight groups of those sizes, and each one's group."""
    rng, groups = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    centres = rng.normal(size=(len(sizes), 50))
    return np.float32(centres[groups] + rng.normal(0, 0.1, (len(groups), 50))), groups


def test_the_first_pictures_show_each_common_view_once():
    vectors, groups = clusters([900, 300, 100, 1])
    assert sorted(groups[choose_questions(vectors, {}, 3)]) == [0, 1, 2]


def test_questions_go_to_the_common_views_that_have_no_label_yet():
    vectors, groups = clusters([500, 500, 60, 40, 1])
    labelled = {0: "open", 500: "shut"}
    assert groups[choose_questions(vectors, labelled, 2)].tolist() == [2, 3]
    assert guess(vectors, labelled, [7, 507]) == ["open", "shut"]


@given(st.lists(st.sampled_from(["a", "b", "skipped", None]), max_size=12), st.integers(0, 6))
def test_only_open_rows_are_asked_and_each_once(states, count):
    vectors = np.float32(np.random.default_rng(0).integers(0, 2, (len(states), 2)))
    labelled = {row: state for row, state in enumerate(states) if state in ("a", "b")}
    skipped = [row for row, state in enumerate(states) if state == "skipped"]
    chosen = choose_questions(vectors, labelled, count, skipped)
    assert len(set(chosen)) == len(chosen) == min(count, states.count(None))
    assert all(states[row] is None for row in chosen)


@pytest.mark.parametrize(
    ("hits", "enough"),
    [([1] * 5, False), ([0] * 5 + [1] * 15, True), ([0, 1] * 15, False), ([0, 1] * 30, True)],
)
def test_it_is_enough_when_guesses_are_right_or_get_no_better(hits, enough):
    found = estimate([("a", "a" if hit else "b") for hit in hits])
    assert (found.right, found.asked, found.enough) == (sum(hits[-15:]), len(hits[-15:]), enough)


def test_twenty_answers_and_the_rest_teach_a_hard_task(shared_data, tmp_path):
    teacher = Teacher(tasks.SETS["lego"], tmp_path, seed=0)
    teacher.answer_questions()
    assert teacher.figures(with_the_rest=True)[0] >= 85


def test_guesses_change_the_model_but_are_neither_stored_nor_counted(tmp_path, cli):
    root = write_dataset(tmp_path / "taught", range(3), ["lake", "street"])
    rest = write_dataset(tmp_path / "rest", range(10, 16), ["lake", "street"])
    (rest / "broken.jpg").write_bytes(b"not a picture")
    before, path = sorted(root.rglob("*")), tmp_path / "m.nirscene"
    finished = cli("train", root, "-o", path, "--preset", "scene", "--unlabelled", rest)
    assert "Also learned from 12 unlabelled views" in finished.out
    assert "1 unlabelled files could not be used, such as broken.jpg" in finished.out
    with_rest, alone = nirscene.load(path), nirscene.train(root, "scene")
    assert with_rest.summary.model_copy(update={"notes": alone.summary.notes}) == alone.summary
    pair = nirscene.read_pair(next(rest.glob("lake/*_rgb.jpg")))
    assert with_rest.classify(*pair).confidence > alone.classify(*pair).confidence
    assert sorted(root.rglob("*")) == before


def test_ask_names_pairs_by_their_visible_half_and_never_a_copy_of_an_example(tmp_path):
    root = write_dataset(tmp_path / "taught", range(3), ["lake", "street"])
    rest = write_dataset(tmp_path / "rest", range(10, 13), ["lake", "forest"])
    shutil.copytree(root / "lake", rest / "copies")
    chosen = nirscene.ask(root, rest, count=3)
    assert [path.name.endswith("_rgb.jpg") for path in chosen] == [True] * 3
    assert chosen[0].parent.name == "forest"
    assert "copies" not in [path.parent.name for path in chosen]
    with pytest.raises(nirscene.InputError, match="nowhere"):
        nirscene.ask(root, tmp_path / "nowhere")
