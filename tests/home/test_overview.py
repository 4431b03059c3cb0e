from annotations.studies.membership import add_member, set_roles
from annotations.studies.models import Role
from ecgreview.home.progress import queues_of, stages_of
from tests import factories


def stages(study):
    return {stage.title: stage for stage in stages_of(study)}


def test_the_checklist_and_the_queues_count_what_is_left(study, cast):
    unread, disputed, settled = (factories.case(study, key) for key in "abc")
    for reader in (cast.reader, cast.other_reader):
        factories.read(reader, disputed)
    factories.reference(factories.item(settled, "read"), rhythm="regular")
    factories.reference(report := factories.item(settled, "report"), "AF")
    factories.grade(factories.response(report, "one", "AF."), cast.grader, "covered", holistic=90)
    factories.response(report, "two", "Flutter.")
    factories.response(factories.item(unread, "report"), "two", "Flutter.")

    progress = {title: (stage.done, stage.total) for title, stage in stages(study).items()}
    assert progress == {"Cases": (1, 1), "Reads": (2, 3), "References": (1, 3), "Responses": (3, 3), "Grades": (1, 3)}
    assert [[queue.waiting for queue in queues_of(member)] for member in vars(cast).values()] == [
        [],
        [1],
        [1],
        [1],
        [1],
    ]
    assert not any(stage.obstacle for stage in stages_of(study))


def test_a_lead_is_told_when_there_are_too_few_readers(study):
    factories.member(study, "Alone", *Role)
    factories.case(study)
    assert "Readers: 1 of the 2" in stages(study)["Reads"].obstacle


def test_a_lead_is_told_when_every_senior_has_read_the_case(study, cast):
    case = factories.case(study)
    for reader in (cast.reader, cast.other_reader):
        factories.read(reader, case)
    set_roles(cast.senior, [], None)
    add_member(study, cast.reader.user, [Role.SENIOR], None)
    assert "a senior who has not read them: 1" in stages(study)["References"].obstacle
