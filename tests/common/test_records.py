"""A record stands in for a frozen dataclass."""

from dataclasses import field, replace

from planner.common.records import record


@record
class Login:
    user: str
    token: str = field(default="", repr=False)
    note: str = field(default="", compare=False)


@record
class Account:
    user: str
    token: str = ""


def test_records_are_equal_by_their_class_and_their_fields():
    login = Login("ann", "t")
    assert {login, Login("ann", "t", "other note")} == {login}
    assert login != replace(login, token="u") and login != Account("ann", "t")
    assert login != ("ann", "t")


def test_a_field_can_stay_out_of_the_printed_form():
    assert repr(Login("ann", "hunter2", "x")) == "Login(user='ann', note='x')"
