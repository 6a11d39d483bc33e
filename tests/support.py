"""Settings from plain entries, as a config gives them. It needs no pydantic."""

from learning_capacity.data.source import Source
from learning_capacity.files import read_json
from learning_capacity.learners.kind import LearnerKind
from learning_capacity.store.typed_json import typed
from learning_capacity.workflow.steps.prepare_data import prepare_data


def kind_of(entry):
    return typed(LearnerKind, entry)


def load(entry, folder, download):
    return typed(Source, entry).load(folder, download)


def prepare(entry, folder, download, manifest):
    prepare_data(typed(Source, entry), folder, download, manifest)
    return read_json(manifest)
