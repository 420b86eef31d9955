import pytest

from planner.common.sentences import first_sentences, is_sentence, without_commit_type


@pytest.mark.parametrize(
    ("text", "is_one"),
    [
        ("The flag `--colour` is gone.", True),
        ("**Breaking:** ports are named now", True),
        ("Breaking changes", False),
        ("**BREAKING CHANGES**:", False),
        ("Release date: 2025-03-01", False),
        ("[!WARNING]", False),
    ],
)
def test_headings_labels_and_dates_are_no_sentences(text, is_one):
    assert is_sentence(text) == is_one


@pytest.mark.parametrize(
    ("text", "width", "quoted"),
    [
        ("It is gone. Use `b`.", 100, "It is gone. Use `b`."),
        ("It is gone. Use the other one.", 20, "It is gone."),
        ("One sentence is never cut short.", 5, "One sentence is never cut short."),
        ("Some, e.g. Redis, are gone. Sorry.", 30, "Some, e.g. Redis, are gone."),
        ("It is gone. Do the following:", 100, "It is gone."),
        ("**Note**: it is\n  **gone** :warning:", 100, "it is gone"),
    ],
)
def test_whole_sentences_are_quoted(text, width, quoted):
    assert first_sentences(text, width) == quoted


def test_the_type_of_a_commit_is_left_out():
    assert without_commit_type("fix(ports)!: rename them") == "ports: rename them"
    assert without_commit_type("feat!: rename them") == "rename them"
    assert without_commit_type("Ports: rename them") == "Ports: rename them"
