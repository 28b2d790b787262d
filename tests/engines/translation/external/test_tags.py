from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from sluport.engines.translation.external.tags import translation_of, with_tags
from sluport.schemas.formats.inline import format_inline, parse_inline
from sluport.schemas.storage.purchases import Bought
from sluport.schemas.turn import Concept, Turn, check_turn


def turn(line):
    return Turn("7", "en", *parse_inline(line), intent="play")


SOURCE = turn('play <tag c="genre" value="rnb">R&B</tag> at <tag c="time">five</tag>')


def received(answer, source=SOURCE, sent=SOURCE):
    bought = Bought(key="", source=with_tags(sent), translation=answer, tags=True)
    return translation_of(source, bought, "fr")


def test_names_and_values_stay_here_and_come_back():
    assert with_tags(SOURCE) == "play <c1>R&amp;B</c1> at <c2>five</c2>"
    found = received(" à <c2> cinq heures </c2> joue du < C1 >R&amp;B</c1>")
    assert (found.id, found.intent, found.origin, found.tagged) == ("7", "play", "machine", True)
    assert format_inline(found.text, found.concepts) == (
        'à <tag c="time">cinq heures</tag> joue du <tag c="genre" value="rnb">R&B</tag>'
    )


@pytest.mark.parametrize(
    "answer",
    [
        "a b c",
        "<c1>a</c1> b c",
        "<c1>a</c1> <c2>b c",
        "<c1>a <c2>b</c1> c</c2>",
        "<c1>a</c1> <c2>b</c2> <c1>c</c1>",
        "<c1>a</c1> <c2>b</c2> <c3>c</c3>",
        "<c1>a</c1> <c2> </c2> b c",
        "<c1>a</c1> b c <c2></c2>",
        "<c1>a</c1> <c2/> b c",
    ],
)
def test_faulty_tags_give_the_plain_text(answer):
    found = received(answer)
    assert (found.text, found.concepts, found.tagged) == ("a b c", (), False)


def test_a_purchase_outlives_new_names_and_lends_no_tags_to_new_spans():
    answer = "joue <c1>R&B</c1> à <c2>cinq</c2>"
    renamed = turn('Play <tag c="style">R&B</tag> at <tag c="hour">five</tag>!')
    assert [c.name for c in received(answer, renamed).concepts] == ["style", "hour"]
    widened = received(answer, turn('play <tag c="genre">R&B</tag> <tag c="time">at five</tag>'))
    assert (widened.text, widened.tagged) == ("joue R&B à cinq", False)


@pytest.mark.parametrize("answer", ["", " ", "<c1></c1>", "la " * 2000])
def test_nothing_or_a_flood_is_no_translation(answer):
    assert received(answer) is None


@given(st.lists(st.text('a<>&;/c1\n\x00"é', min_size=1).map("x{}x".format), min_size=3, max_size=3))
def test_any_text_goes_out_as_one_line_of_xml_and_comes_back_with_its_spans(words):
    text, start = " ".join(words), len(words[0]) + 1
    concepts = Concept("outer", start, len(text)), Concept("inner", start, start + len(words[1]))
    source = replace(SOURCE, text=text, concepts=concepts)
    sent = with_tags(source)
    assert "\n" not in sent
    assert etree.fromstring(f"<p>{sent}</p>").find("c1/c2") is not None
    back = received(sent, source, source)
    assert back.concepts == concepts
    assert back.text == text.replace("\n", " ").replace("\x00", " ")


@given(st.lists(st.sampled_from(["<c1>", "</c1>", "<c2>", "</c2>", " ", "a", "&#0;", "&#xd800;"])))
def test_whatever_comes_back_is_a_sound_turn_or_none(pieces):
    if found := received("".join(pieces)):
        check_turn(found)
        assert len(found.concepts) == 2 * found.tagged
        assert found.text.encode()
