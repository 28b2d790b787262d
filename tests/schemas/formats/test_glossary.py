import gzip

import openpyxl
import pytest

from sluport.schemas.errors import UserError
from sluport.schemas.formats.glossary import read_glossary

TERMS = [("Friday", "Freitag"), ("credit card", "Kreditkarte")]
TBX_2 = """<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX" xml:lang="en"><text><body>
<termEntry><langSet xml:lang="en-US"><tig><term>Friday</term></tig></langSet>
<langSet xml:lang="fr"><tig><term>vendredi</term></tig></langSet>
<langSet xml:lang="de-DE"><tig><term>Freitag</term></tig></langSet></termEntry>
<termEntry><langSet xml:lang="de"><ntig><termGrp><term>Plastikgeld</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></termGrp></ntig>
<ntig><termGrp><term>Kreditkarte</term></termGrp></ntig></langSet>
<langSet xml:lang="en"><tig><term>credit <hi>card</hi></term></tig></langSet></termEntry>
</body></text></martif>"""
TBX_3 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2"><text><body>{}</body></text></tbx>""".format(
    "".join(
        f'<conceptEntry><langSec xml:lang="en"><termSec><term>{a}</term></termSec></langSec>'
        f'<langSec xml:lang="de"><termSec><term>{b}</term></termSec></langSec></conceptEntry>'
        for a, b in TERMS
    )
)
TMX = "<tmx version='1.4'><header/><body>{}</body></tmx>".format(
    "".join(
        f'<tu><tuv xml:lang="EN-GB"><seg>{a}</seg></tuv>'
        f'<tuv xml:lang="de"><seg>{b}</seg></tuv></tu>'
        for a, b in TERMS
    )
)
TEI = '<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body>{}</body></text></TEI>'.format(
    "".join(
        f'<entry><form><orth>{b}</orth></form><sense><cit type="trans"><quote>{a}</quote></cit>'
        '<cit type="example"><quote>x</quote><cit type="trans"><quote>y</quote></cit></cit>'
        "</sense></entry>"
        for a, b in TERMS
    )
)
FILES = {
    "header.csv": "source,target\nFriday,Freitag\ncredit card,Kreditkarte\nuntranslated,\n",
    "bare.csv": "Friday,Freitag\r\ncredit card,Kreditkarte",
    "excel.csv": "\ufeffGerman;Note;English\nFreitag;a day, the fifth;Friday\n"
    "Kreditkarte;;credit card\n",
    "titled.csv": "Our terms,,\n,,\nTerm,Translation,Status\nFriday,Freitag,approved\n"
    "credit card,Plastikgeld,forbidden\ncredit card,Kreditkarte,\n",
    "many.csv": "en-US,fr-FR,de-DE\nFriday,vendredi,Freitag\ncredit card,carte,Kreditkarte\n",
    "deepl.csv": "Friday,Freitag,EN,DE\nFriday,vendredi,EN,FR\nKreditkarte,credit card,DE,EN\n",
    "bare.tsv": "Friday\tFreitag\tCC-BY, by someone\ncredit card\tKreditkarte\tCC-BY, by another\n",
    "terms.tsv": "Source term\tTarget term\nFriday\tFreitag\ncredit card\tKreditkarte\n",
    "notes.txt": "Friday = Freitag\n\ncredit card = Kreditkarte\n",
    "rows.jsonl": "".join(f'{{"source": "{a}", "target": "{b}"}}\n' for a, b in TERMS),
    "old.tbx": TBX_2,
    "new.tbx": TBX_3,
    "memory.tmx": TMX,
    "deu-eng.tei": TEI,
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_form_gives_the_same_entries(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FILES[name].encode(encoding))
    assert read_glossary(tmp_path / name, "en", "de") == TERMS


@pytest.mark.parametrize("header", [[], [("English", "German")]])
def test_a_workbook_needs_no_header(tmp_path, header):
    book = openpyxl.Workbook()
    for row in [*header, *TERMS]:
        book.active.append(row)
    book.save(tmp_path / "terms.xlsx")
    assert read_glossary(tmp_path / "terms.xlsx", "en", "de") == TERMS


def test_a_cell_may_list_alternatives_and_a_sentence_stays_whole(tmp_path):
    sentence = ('"Stop," he said; we all stood still at once', "Halt, sagte er; wir standen still")
    (tmp_path / "g.tsv").write_text("bill\tRechnung; Beleg\n{}\t{}\n".format(*sentence))
    found = read_glossary(tmp_path / "g.tsv", "en", "de")
    assert found == [("bill", "Rechnung"), ("bill", "Beleg"), sentence]


def write_dictd(folder, name):
    articles = [
        "00-database-info\nA test, of sorts\n",
        "light /laɪt/ <v>\n1. anzünden, anmachen\nTo set on fire\n2. Licht <neut> [phys.]\n",
        "alarm /əlɑːm/ <n>\nWecker 2.\nA clock\n 3.\nA warning\n",
        'Friday /fraɪdeɪ/ (Fri /fraɪ/)\nFreitag <masc>\n      "on Friday"  - am Freitag\n',
    ]
    digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
    index, start = "", 0
    for article in articles:
        size = len(article.encode())
        place = "\t".join(digits[n // 64] + digits[n % 64] for n in (start, size))
        index, start = index + f"{article.split()[0].lower()}\t{place}\n", start + size
    (folder / f"{name}.index").write_text(index)
    (folder / f"{name}.dict.dz").write_bytes(gzip.compress("".join(articles).encode()))


def test_freedict_gives_translations_without_its_glosses_in_either_direction(tmp_path):
    write_dictd(tmp_path, "freedict-eng-deu")
    expected = [("light", "anzünden"), ("light", "anmachen"), ("light", "Licht")]
    expected += [("alarm", "Wecker"), ("Friday", "Freitag")]
    assert read_glossary(tmp_path / "freedict-eng-deu.dict.dz", "en", "de") == expected
    turned = read_glossary(tmp_path / "freedict-eng-deu.index", "de", "en")
    assert turned == [entry[::-1] for entry in expected]
    with pytest.raises(UserError, match="from 'en' to 'de'"):
        read_glossary(tmp_path / "freedict-eng-deu.index", "en", "it")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.csv", b"en,fr\nFriday,vendredi\n", "no columns are named for 'en' and 'de'"),
        ("g.csv", b"Friday\nMonday\n", "no entry"),
        ("g.csv", b"", "no entry"),
        ("g.csv", "door,Tür\n".encode("cp1252"), "not UTF-8"),
        ("g.tbx", TBX_3.replace('"de"', '"it"').encode(), "no entry"),
        ("g.tbx", TBX_3[:-20].encode(), "not well-formed"),
        ("g.dict.dz", b"", "side by side"),
    ],
)
def test_a_file_that_cannot_serve_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_glossary(tmp_path / name, "en", "de")
