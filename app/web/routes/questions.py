"""Questions about the inbox and any recordings, and uploads to ask about."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response, UploadFile
from pydantic import BaseModel, Field

from nirscene.offline.pairing import printable
from nirscene.offline.questions import Estimate
from nirscene.service.questions import Question, Questions, Stage
from nirscene.store.unlabelled import add_to_inbox
from nirscene.web.routes.pairs import Uploaded, as_uploaded
from nirscene.web.site import Body, TheRecogniser, TheService, TheSite
from nirscene.web.uploads import as_files

router = APIRouter(prefix="/recognisers/{name}", tags=["questions"])

_PROBLEMS_SHOWN = 20


def _questions(site: TheSite, recogniser: TheRecogniser) -> Questions:
    return site.questions.of(recogniser)


TheQuestions = Annotated[Questions, Depends(_questions)]


class Reply(Body):
    label: str = Field(description="A class. One that does not exist is added")


class Sheet(BaseModel):
    """The open questions, and how teaching is going."""

    questions: list[Question] = Field(description="Empty while `reading`, or if none is left")
    stage: Stage = Field(description="`name` very different pictures, until there are two classes")
    reading: bool = Field(description="More pictures are being read")
    files: int = Field(description="Of recordings")
    files_read: int
    waiting: int = Field(description="Pictures that could still be asked about")
    answered: int = Field(description="Since the service started, or the settings changed")
    can_undo: bool
    estimate: Estimate | None = Field(description="Of guesses made before the answers were known")
    unreadable: int
    problems: list[str] = Field(description="Why the first few of those could not be read")


@router.get("/questions")
def sheet(questions: TheQuestions) -> Sheet:
    """A few at a time. The next few are chosen once these are answered or skipped."""
    candidates = questions.candidates
    candidates.catch_up()
    was_reading = candidates.is_reading  # if it ends just now, the asker must still come back
    return Sheet(
        questions=questions.open_questions(),
        stage=questions.stage,
        reading=was_reading or candidates.is_reading,
        files=candidates.files,
        files_read=candidates.files_read,
        waiting=questions.waiting(),
        answered=questions.answered,
        can_undo=questions.can_undo,
        estimate=questions.estimate(),
        unreadable=len(candidates.problems),
        problems=[printable(str(problem)) for problem in candidates.problems[:_PROBLEMS_SHOWN]],
    )


@router.get("/questions/{question_id}.jpg", response_class=Response)
def picture(questions: TheQuestions, question_id: str) -> Response:
    headers = {"Cache-Control": "private, max-age=30"}
    return Response(questions.picture(question_id), 200, headers, "image/jpeg")


@router.post("/questions/{question_id}/answer")
def answer(questions: TheQuestions, question_id: str, reply: Reply) -> Sheet:
    """Make its picture an example of that class."""
    questions.answer(question_id, reply.label)
    return sheet(questions)


@router.post("/questions/{question_id}/skip")
def skip(questions: TheQuestions, question_id: str) -> Sheet:
    questions.skip(question_id)
    return sheet(questions)


@router.post("/questions/undo")
def undo(questions: TheQuestions) -> Sheet:
    """Take back the last answer or skip. It can be repeated."""
    questions.undo()
    return sheet(questions)


@router.post("/inbox")
def upload(service: TheService, recogniser: TheRecogniser, files: list[UploadFile]) -> Uploaded:
    """Add clips and pictures that have no class yet. A clip gives frames from all along it."""
    with as_files(files) as paths:
        outcome = add_to_inbox(recogniser, paths, service.camera_has_nir(recogniser))
    service.changed()
    return as_uploaded(recogniser.collection, outcome, paths)
