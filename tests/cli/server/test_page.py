import json
import shlex
from urllib.request import ProxyHandler, build_opener

import pytest

pytest_plugins = ["tests.browser"]


@pytest.fixture
def opened(page, url):
    """The page, which may raise no error and ask nothing of anywhere else."""
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(url)
    page.locator("#examples button").first.wait_for()
    yield page
    assert not errors
    assert all(address.startswith(url) for address in asked)


def enter(page, text):
    page.get_by_label("Your turn").fill(text)
    page.keyboard.press("Enter")


def say(page, text):
    count = page.locator("#turns > .answered").count()
    enter(page, text)
    page.locator("#turns > .answered").nth(count).wait_for()
    return page.locator("#turns > li").first


def state(page):
    return dict(row.split("\t") for row in page.locator("#state tr").all_inner_texts())


def test_a_dialogue_changes_language_and_keeps_its_state(opened):
    turn = say(opened, "🙂 deux nuits à Rome")
    assert turn.locator("mark").all_inner_texts() == ["deux nuits", "Rome"]
    assert turn.locator(".formal").inner_text() == 'book(city="Roma", nights=2)'
    assert turn.locator(".label").first.inner_text().startswith("French")
    *cells, confidence = turn.locator(".concepts tr").last.inner_text().split("\t")
    assert (cells, confidence[-1]) == (["city", "Rome", "Roma"], "%")

    opened.get_by_label("The system asked for").select_option("people")
    assert say(opened, "tre").locator(".label").first.inner_text().startswith("Italian")
    assert state(opened) == {"intent": "book", "city": "Roma", "nights": "2", "people": "3"}

    opened.get_by_role("button", name="New dialogue").click()
    opened.locator("#turns > li").first.wait_for(state="detached")
    opened.locator("#examples button").first.click()
    opened.locator("#turns > .answered").wait_for()
    assert "people" not in state(opened)


def test_markup_stays_text_and_a_refusal_is_shown(opened):
    text = "a nome <b>Rossi</b> <img src=x onerror=alert(1)>"
    assert say(opened, text).locator(".said").text_content() == text
    assert opened.locator("main img, main b").count() == 0
    enter(opened, "a" * 5001)
    opened.locator(".failed").get_by_text("5000 characters").wait_for()


def labels(turn):
    return turn.locator(".label").all_inner_texts()


def test_what_was_not_understood_chosen_or_cleared_is_said(opened):
    say(opened, "due notti a Roma")
    turn = say(opened, "   ")
    assert labels(turn) == ["not understood", "nothing was said"]
    assert not turn.locator(".formal").count()
    assert state(opened)["city"] == "Roma"

    opened.get_by_label("Language").select_option("fr")
    turn = say(opened, "Très bien, merci et au revoir")
    assert labels(turn)[0] == "French, as chosen"
    assert "Cleared from the state: " in turn.inner_text()
    assert state(opened)["city"] == "cleared"


def test_a_turn_typed_while_another_is_pending_keeps_what_was_asked(opened):
    opened.clock.install()
    held = []
    opened.route("**/parse", held.append, times=1)
    enter(opened, "due notti a Roma")
    opened.get_by_label("The system asked for").select_option("people")
    enter(opened, "tre")
    opened.clock.run_for(3000)
    assert opened.locator(".pending .note").all_inner_texts() == [
        "Waiting for the turn before…",
        "The service is slow to answer…",
    ]
    held[0].continue_()
    opened.locator(".answered").nth(1).wait_for()
    assert state(opened) == {"intent": "book", "city": "Roma", "nights": "2", "people": "3"}


def test_turns_that_got_no_answer_can_be_sent_again_by_keyboard(opened):
    opened.route("**/parse", lambda route: route.abort(), times=1)
    opened.route("**/parse", lambda route: None, times=1)
    enter(opened, "due notti a Roma")
    enter(opened, "per tre persone")
    opened.get_by_role("button", name="Cancel").last.press("Enter")
    opened.get_by_text("The service did not answer").wait_for()
    assert opened.locator(".failed .said").all_inner_texts() == [
        "per tre persone",
        "due notti a Roma",
    ]
    opened.keyboard.press("Enter")
    opened.locator(".answered").wait_for()
    assert state(opened)["city"] == "Roma"
    assert opened.evaluate("document.activeElement.id") == "text"


def test_a_new_model_brings_its_own_examples_and_slots(opened):
    about = {"languages": ["ar"], "slots": ["town"], "examples": ["مرحبا"], "version": "2"}
    opened.route("**/about", lambda route: route.fulfill(json=about))
    say(opened, "due notti")
    opened.get_by_text("a new model").wait_for()
    assert opened.locator("#examples button").all_inner_texts() == ["مرحبا"]
    assert opened.locator("#asked option").all_inner_texts() == ["nothing", "town"]


def test_speak_says_why_it_cannot_be_used_and_keeps_the_focus(opened):
    hearing = {"available": False, "max_seconds": 1}
    opened.route("**/listen", lambda route: route.fulfill(json=hearing))
    opened.reload()
    (speak := opened.get_by_role("button", name="Speak")).press("Enter")
    assert "speech extra" in opened.locator("#notice").inner_text()
    assert opened.evaluate("document.activeElement.id") == "microphone"
    assert float(speak.evaluate("button => getComputedStyle(button).opacity")) < 1


# The words that are split across lines, and the boxes that are wider than their room.
MISFITS = """() => {
  const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[\\p{L}_]+/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) found.push(word[0]);
    }
  }
  const boxes = [document.documentElement, ...document.querySelectorAll(".card")];
  return [...found, ...boxes.filter((b) => b.scrollWidth > b.clientWidth).map((b) => b.innerText)];
}"""


@pytest.mark.slow
@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (1280, "screen"), (642, "print")])
def test_nothing_is_clipped_broken_or_below_the_screen(opened, url, width, media):
    opened.set_viewport_size({"width": width, "height": 664})
    say(opened, "أريد حجز غرفة مزدوجة في Roma لمدة ليلتين")
    turn = say(opened, "Vorrei prenotare due camere matrimoniali con aria condizionata a Roma")
    box = turn.locator(".concepts").bounding_box()
    assert box["y"] + box["height"] < 664
    opened.emulate_media(media=media)
    assert opened.evaluate(MISFITS) == []
    opened.goto(f"{url}/docs")
    opened.get_by_role("heading", name="State", exact=True).wait_for()
    assert opened.evaluate(MISFITS) == []


def test_each_request_of_the_api_can_be_tried_and_copied(opened):
    opened.get_by_role("link", name="API").click()
    for route in ("/parse/batch", "/model/parse", "/parse/nbest", "/parse"):
        card = opened.get_by_role("region", name=f"POST {route}", exact=True)
        card.get_by_role("button", name="Send").click()
        card.get_by_role("status").get_by_text('"book"').wait_for()

    text = "a nome d'Angelo $(date) `date`"
    card.get_by_role("textbox").fill(json.dumps({"text": text}))
    opened.context.grant_permissions(["clipboard-read", "clipboard-write"])
    card.get_by_role("button", name="Copy").click()
    card.get_by_text("Copied.").wait_for()
    program, address, *_, body = shlex.split(opened.evaluate("navigator.clipboard.readText()"))
    with build_opener(ProxyHandler({})).open(address, body.encode()) as response:
        assert (program, json.load(response)["text"]) == ("curl", text)
