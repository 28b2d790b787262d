import html
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.diagnosis.causes import Examiner
from sluport.engines.diagnosis.errors import Judged
from sluport.engines.diagnosis.lessons import Lessons
from sluport.engines.diagnosis.ranking import diagnose
from sluport.engines.metrics.bootstrap import paired_tests
from sluport.engines.metrics.concepts import METRICS, concept_statistics
from sluport.engines.values.methods import Methods
from sluport.pipelines import api
from sluport.pipelines.report.charts import round_ticks
from sluport.pipelines.report.render import Standing, render_report
from sluport.schemas.diagnosis import (
    Diagnosis,
    LabelErrors,
    LeftOut,
    LeftOutRow,
    MachineTurn,
    Mixup,
    TranslatorSample,
)
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.identity import wording
from sluport.schemas.results import MANUAL, PORTED, Condition, CurvePoint, Results
from sluport.schemas.scores import Quote
from sluport.schemas.storage.shards import stored_turns
from sluport.schemas.turn import Concept, Turn

pytest_plugins = ["tests.browser"]

ROMA = Turn("1", "it", "a Roma", (Concept("city", 2, 6),))
BARE = Turn("1", "it", "a Roma")
# The text of an element without the labels of its spans.
WORDS = """element => {
    const copy = element.cloneNode(true);
    copy.querySelectorAll("small").forEach(label => label.remove());
    return copy.textContent;
}"""
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
# The texts that leave the screen or their box, and the figures that break over two lines.
ASTRAY = """() => {
    const found = [], range = new Range(), width = document.documentElement.clientWidth;
    const boxes = "td, th, dd, dt, p, li, pre, .row > summary > *, .bar > *, .card, body";
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode;
        if (!text.data.trim()) continue;
        range.selectNode(text);
        const own = range.getBoundingClientRect();
        const box = text.parentElement.closest(boxes).getBoundingClientRect();
        const [left, right] = [Math.max(box.left, 0) - 1, Math.min(box.right, width) + 1];
        if (own.width && (own.left < left || own.right > right)) found.push(text.data.trim());
        for (const figure of text.data.matchAll(/(?<!\\S)\\d[\\d,.]*\\d(?![\\w-])/g)) {
            range.setStart(text, figure.index);
            range.setEnd(text, figure.index + figure[0].length);
            const lines = new Set([...range.getClientRects()].map(rect => rect.top));
            if (lines.size > 1) found.push(figure[0]);
        }
    }
    return document.documentElement.scrollWidth > width ? [...found, "the page scrolls"] : found;
}"""


def results_of(references, ported, manual=None):
    systems = {PORTED: concept_statistics(references, ported)}
    tests = ()
    if manual:
        systems[MANUAL] = concept_statistics(references, manual)
        tests = paired_tests(systems[MANUAL].segments, systems[PORTED].segments, METRICS)
    judged, lessons = list(map(Judged, references, ported)), Lessons([], [], {})
    examiner = Examiner(lessons, [], {}, Methods())
    return Results(
        source_language="fr",
        target_language=references[0].language,
        conditions={name: Condition(scores=s.scores()) for name, s in systems.items()},
        paired_tests=tests,
        diagnosis=diagnose([(judged, lessons)], examiner, "test", len(judged)),
    )


@pytest.fixture
def show(page, tmp_path):
    """Opens a run's own report, or renders results. The page may ask for nothing else."""
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))

    def show(given, *more):
        path = tmp_path / "report.html"
        if isinstance(given, Results):
            path.write_text(render_report(given, *more), encoding="utf-8")
        else:
            path = Path(given.path("report.html"))
        page.goto(path.as_uri())
        assert not page.locator("script").count()

    yield show
    assert not messages
    assert all(url.endswith("/report.html") for url in requests)


@pytest.fixture(
    params=[
        "tested",
        "experiments",
        *(pytest.param(n, marks=pytest.mark.slow) for n in ("he", "it")),
    ]
)
def any_report(request, show):
    if request.param == "tested":
        show(api.run(request.getfixturevalue("bilingual")))
    elif request.param == "experiments":
        show(request.getfixturevalue("results"))
    else:
        show(request.getfixturevalue("troubled")[1][request.param])


def test_nothing_is_clipped_or_off_the_screen(page, any_report):
    page.evaluate(OPEN_ALL)
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(ASTRAY) == []
    assert not re.search(r"None|nan\b", page.inner_text("body"))


def test_a_clipped_figure_would_be_noticed(page, show, results):
    show(results)
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelector('#scores table').style.width = '600px'")
    assert f"{results.conditions[MANUAL].scores.cer:.1f}" in page.evaluate(ASTRAY)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_every_figure_is_whole_on_a4_with_margins_of_2_cm(page, any_report):
    margin, width = 2 / 2.54 * 72, 21 / 2.54 * 72
    page.emulate_media(media="print")
    page.set_viewport_size({"width": round(17 / 2.54 * 96), "height": 800})
    assert page.evaluate(ASTRAY) == []
    figures = page.locator("td, .count, .tiles b, .bar b").locator("visible=true").all_inner_texts()
    printed = page.pdf(format="A4", margin=dict.fromkeys(("top", "right", "bottom", "left"), "2cm"))
    layout = subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=printed).decode()
    words = re.findall(r'xMin="(.*?)".*xMax="(.*?)".*>(.*)</word>', layout)
    assert all(margin - 1 <= float(a) <= float(b) <= width - margin + 1 for a, b, _ in words)

    def numbers(texts):
        return Counter(re.findall(r"\d+(?:[.,]\d+)*", html.unescape(" ".join(texts))))

    assert len(numbers(figures)) > 10
    assert not numbers(figures) - numbers(text for *_, text in words)


def test_a_tested_run_answers_the_three_questions_in_order(page, show, bilingual):
    show(outcome := api.run(bilingual))
    results, diagnosis = outcome.results, outcome.results.diagnosis
    questions = ["Can I ship it?", "Where does it fail?", "What is the cheapest cure?"]
    assert page.locator("h2").all_inner_texts()[:3] == questions
    assert re.match(
        rf"Run {outcome.run.id} · \d+ \w+ {outcome.run.id[:4]}", page.inner_text("#run")
    )
    assert "had no earlier run to compare with" in page.inner_text("#verdict")
    bars = [bar.bounding_box()["width"] for bar in page.locator(".bar rect").all()]
    scores = results.ported_scores(), results.conditions[MANUAL].scores, results.source_scores
    assert [bar / bars[0] for bar in bars] == pytest.approx(
        [s.cer / scores[0].cer for s in scores], abs=0.02
    )

    page.evaluate(OPEN_ALL)
    assert page.locator("#notes li").all_inner_texts() == [*results.notes, *results.warnings]
    for kind, rows in (("concepts", diagnosis.concepts), ("intents", diagnosis.intents)):
        errors = list(map(int, page.locator(f"#{kind} .count b").all_inner_texts()))
        assert errors == sorted((row.errors for row in rows), reverse=True)
        assert page.locator(f"#{kind} .row:has(article)").count() == len(rows) > 1
    commands = {line for cause in diagnosis.causes for line in cause.commands}
    assert commands < set(page.locator("#cures pre").all_inner_texts())
    # Each system has one name; that in JSON is given once.
    assert not re.search("manual only|automatic translation|mixture", page.inner_text("body"), re.I)


def test_the_keyboard_opens_each_row_and_follows_it_to_its_cause(page, show, bilingual):
    show(api.run(bilingual))
    focused, reached = page.locator(":focus"), 0
    state = "element => [element.tagName, getComputedStyle(element).outlineStyle]"
    page.get_by_role("link", name="Where does it fail?").press("Enter")
    while not page.locator("#intents :focus").count():
        page.keyboard.press("Tab")
        tag, outline = focused.evaluate(state)
        assert outline == "solid"
        reached += tag == "SUMMARY"
        if "more concept" in focused.inner_text():
            page.keyboard.press("Space")
    assert reached == page.locator("#concepts summary").count() + 1
    page.keyboard.press("Enter")
    assert page.locator("#intents article").first.is_visible()
    page.evaluate("document.querySelectorAll('.cause').forEach(cause => cause.open = false)")
    page.keyboard.press("Tab")
    cause = focused.get_attribute("href")
    page.keyboard.press("Enter")
    page.locator(f"{cause} article").first.wait_for(timeout=5000)


@pytest.mark.slow
def test_with_no_test_set_each_language_has_its_estimate_and_what_was_left_out(
    page, show, troubled
):
    hebrew, italian = troubled[1].values()
    show(hebrew)
    estimate = hebrew.results.estimate
    own, other = page.locator("#languages tbody tr").all_inner_texts()
    assert "{:.1f} {:.1f}–{:.1f}".format(estimate.cer, *estimate.cer_interval) in own
    assert ("an estimate" in own, "not scored" in other) == (True, True)
    assert f"{estimate.turns} held-out turns" in page.inner_text("#failures")
    assert f"gain {hebrew.results.forecast.cer_gain:.1f} points" in page.inner_text("#forecast")
    assert page.locator("#rejected dt").all_inner_texts() == [
        f"he/1.jsonl, line {n}" for n in (61, 62)
    ]
    assert page.locator("#rejected dd bdi").first.inner_text() == "לא ידוע"

    page.get_by_role("link", name="Italian").press("Enter")
    page.wait_for_url(Path(italian.path("report.html")).as_uri())
    assert page.inner_text("#headline h3") == "This run was not scored"
    assert "the tagger trained on a sample" in page.text_content("#notes")
    assert "it translates 'une tente'" in page.inner_text("#stale")
    assert "'merci, le dernier lundi de mai' changed in" in page.inner_text("#set_aside")
    assert "deepl.jsonl, line 61" in page.inner_text("#refused")
    assert page.locator("#machine summary").all_inner_texts() == [
        "sluport's own translator",
        "deepl.jsonl",
    ]


@pytest.mark.slow
def test_the_machine_turns_are_each_translators_own_beside_their_source(troubled):
    folder, outcome = troubled[0], troubled[1]["it"]
    own, outside = outcome.results.machine_turns
    sources, rows = (
        {t.id: t.text for t in read_turns(folder / n)} for n in ("fr.jsonl", "deepl.jsonl")
    )
    training = {
        (t.id, t.text)
        for t in stored_turns(outcome.store.stage_of(outcome.run, "training corpus").folder)
        if t.origin == "machine"
    }
    assert len(own.turns) == len(outside.turns) == 8
    assert all(sources[turn.id] == turn.source.text for turn in own.turns + outside.turns)
    assert all(wording(rows[turn.id]) == wording(turn.translation.text) for turn in outside.turns)
    assert all((turn.id, turn.translation.text) in training for turn in own.turns)
    assert any(turn.id not in rows for turn in own.turns)


def test_experiments_stand_apart_from_the_ported_model(page, show, results):
    show(results)
    assert page.locator("#curve circle").count() == 5 * len(results.curve)
    # BLEU rises along the curve, so its dots climb.
    first, *_, last = (
        d.bounding_box() for d in page.locator(".charts svg").nth(1).locator("circle").all()
    )
    assert (first["x"] < last["x"], first["y"] > last["y"]) == (True, True)
    experiment, ported = page.locator("#ablation tbody tr").all_inner_texts()
    assert experiment.startswith("CRF alone: + prefixes")
    assert f"{results.ported_scores().cer:.1f}" in ported


def test_refusals_are_counted_and_lead_to_their_settings(page, show, results):
    mixups = (Mixup(kind="intent", errors=7), Mixup(kind="intent", other="close", errors=2))
    diagnosis = Diagnosis(
        basis="test",
        **dict.fromkeys(("turns", "of_turns", "turns_with_source", "wrong_turns", "errors"), 9),
        intents=(LabelErrors(name="book", mentions=9, errors=9, mixups=mixups),),
    )
    show(results.model_copy(update={"diagnosis": diagnosis}))
    said = page.locator("#refusals").inner_text()
    assert "7 of these errors" in said
    assert "[frames.scope]" in said


def test_a_held_run_says_why_and_how_to_overrule_the_gate(page, show, results):
    why, id = "on target.test its CER is 29.0, against 20.0", "20270104-161104-785e460"
    show(results, (), Standing(id, "0.3.0", "held", why, "out", lambda *words: " ".join(words)))
    assert page.inner_text("#verdict").startswith("Held back Do not ship")
    assert why in page.inner_text("#verdict")
    assert page.inner_text("#headline pre") == f"accept {id}"


CONTRAST = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const luminance = colour => {
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
            v => v <= 10 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const ground = element => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : colour;
    };
    const pairs = new Set([...document.querySelectorAll("body *")].map(
        element => getComputedStyle(element).color + "|" + ground(element)));
    const ratios = [...pairs].map(pair => pair.split("|").map(luminance)).map(([a, b]) => a / b);
    return [Math.min(...ratios.map(r => Math.max(r, 1 / r))), luminance(ground(document.body))];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(page, show, bilingual, scheme):
    page.emulate_media(color_scheme=scheme)
    show(api.run(bilingual))
    contrast, background = page.evaluate(CONTRAST)
    assert contrast >= 4.5
    assert (background > 0.5) == (scheme == "light")


def test_users_text_stays_text(page, show):
    markup = '"><i id="injected">{{ 7 * 7 }}&amp;</style>`“' + "x" * 200
    turn = Turn(markup, markup, markup, (Concept(markup, 3, 9, markup),), intent=markup)
    row = LeftOutRow(path=markup, line=1, id=markup, reason=f"{markup!r} {markup}`")
    more = {"notes": (markup,), "left_out": (LeftOut(fate="stale", rows=1, examples=(row,)),)}
    page.set_viewport_size({"width": 320, "height": 640})
    show(results_of([turn], [Turn(markup, markup, markup)]).model_copy(update=more))
    page.evaluate(OPEN_ALL)
    assert page.locator("#injected").count() == 0
    assert page.locator("#concepts .turns p").first.evaluate(WORDS) == markup
    assert page.locator("#concepts summary .chip").inner_text() == markup
    assert page.evaluate(ASTRAY) == []


def test_nested_spans_nest(page, show):
    text, concepts = "😀 camera per due", (Concept("room", 2, 16), Concept("people", 13, 16, "2"))
    quote = Quote(language="it", text=text, concepts=concepts)
    sample = TranslatorSample(
        translator="x", turns=(MachineTurn(id="1", source=quote, translation=quote),)
    )
    show(Results(source_language="fr", target_language="it", machine_turns=(sample,)))
    turn = page.locator(".pair p").last
    assert (turn.evaluate(WORDS), turn.locator("mark mark").evaluate(WORDS)) == (text, "due")


def test_arabic_runs_from_the_right_even_after_a_latin_name(page, show):
    text = "Novotel في روما ليلتين"
    turn = Turn("1", "ar", text, (Concept("brand", 0, 7),))
    show(results_of([turn], [replace(turn, concepts=(Concept("brand", 0, 15),))]))
    page.evaluate(OPEN_ALL)
    line = page.locator("#concepts .turns p").first
    box, mark = line.bounding_box(), line.locator("mark").bounding_box()
    assert mark["x"] + mark["width"] == pytest.approx(box["x"] + box["width"], abs=1)


def test_the_page_is_bounded_whatever_the_labels_and_the_texts():
    text = "parola " * 700
    turns = [Turn(str(n), "it", text, (Concept(f"c{n}", 4200, 4206),), f"i{n}") for n in range(520)]
    results = results_of(turns, [replace(turn, concepts=(), intent=None) for turn in turns])
    rows = results.diagnosis.concepts
    assert (len(rows), results.diagnosis.concepts_unlisted) == (500, 20)
    quote = rows[0].examples[0].reference
    assert quote.text[quote.concepts[0].start : quote.concepts[0].end] == "parola"
    assert len(render_report(results).encode()) < 2_000_000


@pytest.mark.parametrize(
    ("results", "headline"),
    [
        (Results(source_language="fr", target_language="it"), "This run was not scored"),
        (results_of([BARE], [ROMA], [BARE]), "The test set has no concepts"),
        (results_of([replace(BARE, intent="book")], [BARE]), "The intent is right in 0.0%"),
        (results_of([ROMA], [ROMA]), "The concept error rate is 0.0%"),
        (results_of([ROMA], [ROMA], [BARE]), "which may be chance"),
        (results_of([ROMA] * 20, [BARE] * 20, [ROMA] * 20), "Porting raised"),
    ],
)
def test_the_headline_claims_only_what_the_results_show(results, headline):
    report = render_report(results.model_copy(update={"curve": (CurvePoint(turns=1, words=2),)}))
    assert headline in report
    assert "Porting cut" not in report
    assert "None" not in report


@given(st.floats(0, 1e7), st.floats(0, 1e7))
def test_ticks_are_few_and_enclose_the_range(low, width):
    ticks = round_ticks(low, low + width)
    assert 2 <= len(ticks) <= 7
    assert ticks[0] <= low + 1e-6
    assert ticks[-1] >= low + width - 1e-6
