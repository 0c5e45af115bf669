"""The application, called without HTTP."""

import pytest

from memsteward.errors import ForbiddenError, InvalidRequestError, UnauthenticatedError
from memsteward.kernel.records import Record
from tests.support.kinds import KINDS


def test_it_authorises_before_it_validates(local_world):
    application = local_world.application

    def caller(key):
        return application.identify(application.authenticate(f"Bearer {key}"), "ada")

    agent, bad = caller(local_world.key), {"session_id": "s", "body": {"gaol": "x"}}
    assert application.invoke("put_session", agent, {"session_id": "s", "body": {"goal": "g"}}).goal == "g"
    with pytest.raises(UnauthenticatedError):
        application.invoke("put_session", None, bad)
    with pytest.raises(ForbiddenError):
        application.invoke("put_session", caller(local_world.with_roles("admin").key), bad)
    for arguments, cause in ((bad, "gaol: unknown field"), ({"body": {}}, "session_id"), ({"id": "s"}, "id: unknown")):
        with pytest.raises(InvalidRequestError, match=cause):
            application.invoke("put_session", agent, arguments)


def test_every_kind_of_record_is_declared_by_a_feature():
    def descendants(record):
        return [each for child in record.__subclasses__() for each in (child, *descendants(child))]

    stored = {each for each in descendants(Record) if "KIND" in vars(each) and each.__module__.startswith("memsteward")}
    assert stored == {kind.record for kind in KINDS.values()}
