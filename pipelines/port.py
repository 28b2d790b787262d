"""The method: port a corpus with what people and other machines translated, train, and score."""

from typing import NamedTuple

from sluport.pipelines.project.inputs import Inputs
from sluport.pipelines.stages.bots import with_bots
from sluport.pipelines.stages.buying import buy_translations
from sluport.pipelines.stages.commissions import COMMISSIONED, commissioned_corpora, set_aside
from sluport.pipelines.stages.corpora import overlap, read_corpus
from sluport.pipelines.stages.job import Corpus, Job
from sluport.pipelines.stages.logs import RawLogs, read_logs, screen_logs
from sluport.pipelines.stages.model import (
    Frames,
    Model,
    ModelSettings,
    frame_rules,
    profile,
    train_model,
)
from sluport.pipelines.stages.scores import score_model, score_ngrams, score_translator
from sluport.pipelines.stages.sections import SectionFiles, Sections, join_sections, project_tags
from sluport.pipelines.stages.sources import Sources, check_outside, read_sources, sample_native
from sluport.pipelines.stages.tagger import Origin, train_tagger
from sluport.pipelines.stages.translation import (
    Aids,
    port_corpus,
    train_translator,
    training_corpus,
)
from sluport.pipelines.stages.values import (
    Methods,
    check_manual_values,
    choose_methods,
    train_values,
)
from sluport.schemas.limits import MIN_PAIRS
from sluport.schemas.project import Project, Settings
from sluport.schemas.storage.store import Stage


class Given(NamedTuple):
    """What a project gives for one target language. `corpora` are by their key in its file."""

    settings: Settings
    models: ModelSettings
    corpora: dict[str, Stage[Corpus]]
    methods: Stage[Methods]
    sections: Stage[Sections]
    # At most so many of people's turns are in them.
    manual_turns: int
    sources: Sources
    logs: Stage[RawLogs] | None
    rules: Stage[Frames] | None


def read(job: Job, project: Project, inputs: Inputs, sections: SectionFiles) -> Given:
    models = ModelSettings.of(project, tuple(file.digest for file in inputs.encoder_files))
    share = project.settings.checks.max_rejects
    models, values = with_bots(models, project, inputs)
    corpora = {
        key: job.stage(key, read_corpus, files, share, values if "source." in key else None)
        for key, files in inputs.corpora.items()
    }
    joined, tests = join_sections(job, corpora["source.train"], sections), inputs.commissioned
    source, training = set_aside(job, corpora["source.train"], joined, tests)
    corpora["source.train"], methods = source, choose_methods(job, source, models.resources)
    if sections.have_test:
        corpora |= commissioned_corpora(job, corpora, joined, tests)
    logs = read_logs(job, inputs.text, project.settings)
    sources = buy_translations(job, sections, source, training, read_sources(job, sections, source))
    rules = frame_rules(job, models.frames, source)
    return Given(
        project.settings, models, corpora, methods, training, sections.turns, sources, logs, rules
    )


def port(job: Job, given: Given, first: int | None = None) -> tuple[Model, Stage[Corpus], Origin]:
    """From the `first` manual turns, or all: the model, what taught it, and their origin."""
    settings, models, corpora, methods, sections, _, sources, raw_logs, rules = given
    source, languages = corpora["source.train"], settings.languages

    pairs = job.stage("manual turns", project_tags, sections, first)
    manual = job.stage("manual corpus", check_manual_values, pairs, methods, languages)
    native, logs = sample_native(job, corpora), screen_logs(job, raw_logs, settings, corpora, pairs)
    outside = check_outside(job, source, sources, pairs, native, methods, languages)
    aids = Aids(outside, sources.glossary, native, logs)
    translator, comparison = train_translator(job, pairs, aids, settings)
    ported = job.stage(
        "ported corpus",
        port_corpus,
        *(source, manual, translator, outside, comparison),
        *(methods, languages, settings.decoder, settings.checks.max_rejects),
    )
    corpus = training_corpus(job, ported, outside, corpora.get("target.train"))
    origin = Origin(source, pairs, translator)
    model = train_model(job, languages[1], corpus, methods, models, origin, logs)
    model = model.with_parts(frames=rules)

    if test := corpora.get("target.test"):
        score(job, given, model, origin, manual, test)
    return model, corpus, origin


def score(
    job: Job, given: Given, model: Model, origin: Origin, manual: Stage[Corpus], test: Stage[Corpus]
) -> None:
    """The model and its translator, and a model of people's turns alone if there are enough."""
    score_model(job, "scores", model, test)
    if given.manual_turns >= MIN_PAIRS:
        alone, resources = job.named("manual {}"), given.models.resources
        baseline = model.with_parts(
            tagger=train_tagger(alone, origin.manual, given.models.tagger, resources.phrases()),
            values=train_values(alone, manual, given.methods, resources, model.language),
            profile=profile(alone, manual, given.models),
        )
        score_model(alone, "scores", baseline, test)
        job.stage("perplexity", score_ngrams, test, model.parts["ngrams"])
    if originals := given.corpora.get("source.test"):
        translating = origin.translator, given.settings.decoder
        job.stage("translation scores", score_translator, originals, test, *translating)


def source_model(job: Job, given: Given) -> Model:
    """The source language's own model, for a bilingual system."""
    source, language = given.corpora["source.train"], given.settings.source.language
    model = train_model(job, language, source, given.methods, given.models)
    model = model.with_parts(frames=given.rules)
    score_model(job, "scores", model, given.corpora.get("source.test"))
    return model


def models_to_publish(job: Job, given: Given) -> list[Model]:
    """The target's model, then the source's if the project asks for it."""
    model, corpus, (source, manual, _) = port(job, given)
    overlap(job, "overlap", given.corpora.get("target.test"), corpus)
    overlap(job, "target overlap", given.corpora.get("target.test"), manual)
    overlap(job, "source overlap", given.corpora.get("source.test"), source)
    score_model(job, "commissioned scores", model, given.corpora.get(COMMISSIONED))
    if teacher := job.stages.get("teacher"):
        test = given.corpora.get("target.test")
        score_model(job, "teacher scores", model.with_parts(tagger=teacher), test)
    if given.settings.source.model:
        return [model, source_model(job.named("source {}"), given)]
    return [model]
