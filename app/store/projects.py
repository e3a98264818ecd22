"""A project's settings."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from app.errors import Forbidden
from app.models import Project
from app.store.database import Transaction
from app.store.suites import ensure_project
from app.store.upload import Name, WebLink


class ProjectSettings(BaseModel):
    """What is left out stays as it is; null goes back to the default."""

    model_config = ConfigDict(extra="forbid")

    main_branch: Name | None = Field(None, description="Default: `main`, else `master`, else the first seen.")
    commit_range_url: WebLink | None = Field(
        None,
        description="With `{base}` and `{head}`. Default: worked out from a GitHub or GitLab job's link.",
    )


def list_projects(db: Transaction) -> list[Project]:
    projects = db.scalars(select(Project).order_by(Project.name))
    return [project for project in projects if db.only_project in (None, project.name)]


def configure_project(db: Transaction, name: str, settings: ProjectSettings) -> Project:
    if db.only_project not in (None, name):
        raise Forbidden(f"This token is limited to project {db.only_project!r}.")
    project = ensure_project(db, name)
    if "main_branch" in settings.model_fields_set:
        project.chosen_branch = settings.main_branch
    if "commit_range_url" in settings.model_fields_set:
        project.commit_range_url = settings.commit_range_url
    return project
