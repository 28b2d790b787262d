"""A model's parts, and the one way in which a corpus becomes a model."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sluport.engines.values.resources import Resources, read_resources
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step
from sluport.pipelines.stages.logs import Logs, log_passages
from sluport.pipelines.stages.tagger import Origin, Training, train_tagger
from sluport.pipelines.stages.values import Methods, train_values
from sluport.schemas.project import Project
from sluport.schemas.settings.frames import FrameSettings
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.storage.store import Stage

if TYPE_CHECKING:
    from sluport.engines.speech.training import LanguageModelCounts
    from sluport.engines.understanding.profile import ProfileCounts

# The parts of a model that its answers to text depend on, with the roles of their stages.
ANSWERING = {"tagger": "tagger", "values": "values", "profile": "profile", "frames": "frame rules"}


class Ngrams:
    """Language models of people's turns, of the machine's, and for speech."""


class Profile:
    """How the corpus uses its words, by which languages are told apart."""


class Frames:
    """The project's rules for frames and context."""


class Model(NamedTuple):
    language: str
    parts: dict[str, Stage[Any]]

    def files(self) -> ModelFiles:
        folders = {part: stage.relative for part, stage in self.parts.items()}
        return ModelFiles(self.parts["tagger"].root, self.language, folders)

    def only(self, names: Container[str]) -> "Model":
        return Model(self.language, {name: s for name, s in self.parts.items() if name in names})

    def with_parts(self, **parts: Stage[Any] | None) -> "Model":
        return Model(self.language, self.parts | {name: s for name, s in parts.items() if s})


class ModelSettings(NamedTuple):
    """What a project says about its models, whatever their language."""

    tagger: Training
    resources: Resources
    frames: FrameSettings

    @classmethod
    def of(cls, project: Project | None, encoder: tuple[str, ...] = ()) -> "ModelSettings":
        """`encoder` holds the digests of the user's files that the tagger starts from."""
        if project is None:
            return cls(Training.of(TaggerSettings(), "."), Resources(), FrameSettings())
        settings, folder = project.settings, project.folder
        resources = read_resources(settings.values, folder)
        tagger = Training.of(settings.tagger, folder, encoder)
        return cls(replace(tagger, rules=tuple(resources.rules)), resources, settings.frames)


def ngram_counts(corpus: Stage[Corpus]) -> "LanguageModelCounts":
    from sluport.engines.speech.training import LanguageModelCounts

    return LanguageModelCounts(corpus.summary().get("turns", 0))


@step(Ngrams)
def write_language_models(
    to: Path,
    corpus: "LanguageModelCounts",
    logs: Stage[Logs] | None = None,
    value_settings: Resources | None = None,
) -> Summary:
    from sluport.engines.speech.words import spoken_words

    corpus.add_passages(log_passages(logs, spoken_words))
    corpus.add_lists(value_settings.phrases() if value_settings else {})
    corpus.write(to)
    return {}


def profile_counts(corpus: Stage[Corpus], rules: Sequence[str]) -> "ProfileCounts":
    from sluport.engines.understanding.profile import ProfileCounts

    return ProfileCounts(corpus.summary().get("turns", 0), rules)


@step(Profile)
def write_profile(to: Path, corpus: "ProfileCounts") -> Summary:
    corpus.write(to)
    return {}


@step(Frames)
def write_frame_rules(to: Path, rules: FrameSettings, source: Stage[Corpus]) -> Summary:
    from sluport.engines.understanding.rules import write_rules

    summary = source.summary()
    write_rules(rules, summary["concepts"], summary["intents"], to)
    return {}


def train_model(
    job: Job,
    language: str,
    corpus: Stage[Corpus],
    methods: Stage[Methods],
    settings: ModelSettings,
    origin: Origin | None = None,
    logs: Stage[Logs] | None = None,
) -> Model:
    """All but the frame rules. `origin` tells where a ported corpus came from."""
    counts = combined(corpus, ngram_counts, corpus)
    return Model(language, {}).with_parts(
        tagger=train_tagger(
            job, corpus, settings.tagger, settings.resources.phrases(), origin, logs
        ),
        values=train_values(job, corpus, methods, settings.resources, language),
        profile=profile(job, corpus, settings),
        ngrams=job.stage(
            "language models", write_language_models, counts, logs, settings.resources
        ),
        translator=origin.translator if origin else None,
    )


def profile(job: Job, corpus: Stage[Corpus], settings: ModelSettings) -> Stage[Profile]:
    counts = combined(corpus, profile_counts, corpus, settings.tagger.rules)
    return job.stage("profile", write_profile, counts)


def frame_rules(job: Job, rules: FrameSettings, source: Stage[Corpus]) -> Stage[Frames] | None:
    return None if rules.is_default else job.stage("frame rules", write_frame_rules, rules, source)
