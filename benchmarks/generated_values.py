"""Times, dates and lengths as people say and type them, each with its value.

Nothing here comes from sluport's grammars or its writer of values: the words are listed below.
"""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from random import Random
from typing import NamedTuple

# A Saturday, on which "next Friday" is the same day by every convention.
NOW = datetime(2027, 1, 2, 9, 30)


class Said(NamedTuple):
    words: str
    value: str


def _counted(units: str, tens: str, join: Callable[[str, str, int], str]) -> list[str]:
    """The numbers from 0 to 59."""
    small = units.split()
    return small + [join(ten, small[n], n) if n else ten for ten in tens.split() for n in range(10)]


NUMBERS = {
    "en": _counted(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
        "fifteen sixteen seventeen eighteen nineteen",
        "twenty thirty forty fifty",
        lambda ten, unit, n: f"{ten} {unit}",
    ),
    "fr": _counted(
        "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze "
        "seize dix-sept dix-huit dix-neuf",
        "vingt trente quarante cinquante",
        lambda ten, unit, n: f"{ten} et un" if n == 1 else f"{ten}-{unit}",
    ),
    "it": _counted(
        "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici tredici "
        "quattordici quindici sedici diciassette diciotto diciannove",
        "venti trenta quaranta cinquanta",
        lambda ten, unit, n: (ten[:-1] if n in (1, 8) else ten) + ("tré" if n == 3 else unit),
    ),
    "pl": _counted(
        "zero jeden dwa trzy cztery pięć sześć siedem osiem dziewięć dziesięć jedenaście dwanaście "
        "trzynaście czternaście piętnaście szesnaście siedemnaście osiemnaście dziewiętnaście",
        "dwadzieścia trzydzieści czterdzieści pięćdziesiąt",
        lambda ten, unit, n: f"{ten} {unit}",
    ),
}
MONTHS = {
    "en": "january february march april may june july august september october november december",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre "
    "dicembre",
    "pl": "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października "
    "listopada grudnia",
}
# Monday to Friday.
WEEKDAYS = {
    "en": "monday tuesday wednesday thursday friday",
    "fr": "lundi mardi mercredi jeudi vendredi",
    "it": "lunedì martedì mercoledì giovedì venerdì",
    "pl": "poniedziałek wtorek środę czwartek piątek",
}
_ENGLISH_ORDINALS = (
    "- first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_POLISH_STEMS = (
    "- pierwsz drugi trzeci czwart piąt szóst siódm ósm dziewiąt dziesiąt jedenast dwunast "
    "trzynast czternast piętnast szesnast siedemnast osiemnast dziewiętnast dwudziest"
)


def _english_ordinal(n: int) -> str:
    words = _ENGLISH_ORDINALS.split()
    return words[n] if n <= 20 else f"twenty {words[n - 20]}"


def _polish_ordinal(n: int, ending: str) -> str:
    stems = _POLISH_STEMS.split()
    words = " ".join(stems[each] + ending for each in ([n] if n <= 20 else [20, n - 20]))
    return words.replace("drugia", "druga")


class Generator:
    """Each method draws one phrase, with its preposition."""

    def __init__(self, language: str, random: Random) -> None:
        self.language, self._random, self._numbers = language, random, NUMBERS[language]

    def clock(self) -> Said:
        """With its half of the day, if it is on a twelve-hour clock, one time in two."""
        random = self._random
        hour, minute = random.randint(2, 11), random.choice((5, 10, 20, 25, 35, 40, 45, 50, 15, 30))
        late = random.randint(13, 22)
        twelve, others = getattr(self, f"_{self.language}_times")(hour, minute, late)
        words, minutes = random.choice(twelve + others)
        if (words, minutes) in twelve and random.random() < 0.5:
            morning, afternoon, evening = _HALVES[self.language]
            later = afternoon if hour <= 5 else evening
            is_later = hour <= 4 or random.random() < 0.6
            words += " " + random.choice(later if is_later else morning)
            minutes += 720 * is_later
        return Said(words, "{:02}:{:02}".format(*divmod(minutes, 60)))

    def plain_clock(self, is_evening: bool) -> Said:
        """On a twelve-hour clock, for a turn that names the part of the day elsewhere."""
        hour, minute = self._random.randint(6, 10), self._random.choice((10, 20, 40, 15, 30))
        twelve, _ = getattr(self, f"_{self.language}_times")(hour, minute, 13)
        words, minutes = self._random.choice(twelve)
        return Said(words, "{:02}:{:02}".format(*divmod(minutes + 720 * is_evening, 60)))

    def _en_times(self, h: int, m: int, late: int) -> tuple[list[tuple[str, int]], ...]:
        n, at, after = self._numbers, 60 * h, 60 * late
        twelve = [
            (f"at {n[h]}", at),
            (f"at {h}", at),
            (f"at {n[h]} o'clock", at),
            (f"at {h}:{m:02}", at + m),
            (f"at {h}.{m:02}", at + m),
            (f"at {n[h]} {'oh ' * (m < 10)}{n[m]}", at + m),
            (f"at half past {n[h]}", at + 30),
            (f"at half past {h}", at + 30),
            (f"at quarter to {n[h]}", at - 15),
            (f"at a quarter past {n[h]}", at + 15),
            (f"at ten to {n[h]}", at - 10),
            (f"at twenty past {h}", at + 20),
            (f"at twenty five minutes to {n[h]}", at - 25),
        ]
        return twelve, [
            (f"at {h}pm", at + 720),
            (f"at {h}:{m:02} PM", at + m + 720),
            (f"at {h}:{m:02}am", at + m),
            (f"at {n[h]} thirty p.m.", at + 750),
            (f"at {late}:{m:02}", after + m),
            ("at half past noon", 750),
        ]

    def _fr_times(self, h: int, m: int, late: int) -> tuple[list[tuple[str, int]], ...]:
        n, at, after = self._numbers, 60 * h, 60 * late
        spelt = n[late].replace("et un", "et une")
        twelve = [
            (f"à {n[h]} heures", at),
            (f"à {h} heures", at),
            (f"à {h}h", at),
            (f"à {h}h{m:02}", at + m),
            (f"à {h} h {m:02}", at + m),
            (f"à {h}:{m:02}", at + m),
            (f"à {n[h]} heures {n[m]}", at + m),
            (f"à {h} heures {m}", at + m),
            (f"à {n[h]} heures et demie", at + 30),
            (f"à {n[h]} heures et quart", at + 15),
            (f"à {n[h]} heures moins le quart", at - 15),
            (f"à {h}h moins le quart", at - 15),
            (f"à {n[h]} heures moins dix", at - 10),
            (f"vers {n[h]} heures moins vingt-cinq", at - 25),
        ]
        return twelve, [
            (f"à {late}h{m:02}", after + m),
            (f"à {late} h", after),
            (f"à {spelt} heures {n[m]}", after + m),
            (f"à {late}:{m:02}", after + m),
            ("à midi et demi", 750),
            ("à midi moins le quart", 705),
        ]

    def _it_times(self, h: int, m: int, late: int) -> tuple[list[tuple[str, int]], ...]:
        n, at, after = self._numbers, 60 * h, 60 * late
        twelve = [
            (f"alle {n[h]}", at),
            (f"alle {h}", at),
            (f"alle {h}:{m:02}", at + m),
            (f"alle {h}.{m:02}", at + m),
            (f"alle {n[h]} e {n[m]}", at + m),
            (f"alle {h} e {m}", at + m),
            (f"alle {n[h]} e mezza", at + 30),
            (f"alle {h} e mezzo", at + 30),
            (f"alle {n[h]} e un quarto", at + 15),
            (f"alle {n[h]} e tre quarti", at + 45),
            (f"alle {n[h]} meno un quarto", at - 15),
            (f"alle {h} meno dieci", at - 10),
            (f"verso le {n[h]} meno venti", at - 20),
        ]
        return twelve, [
            (f"alle {late}:{m:02}", after + m),
            (f"alle ore {late}", after),
            (f"alle {late},{m:02}", after + m),
            (f"alle {n[late]} e {n[m]}", after + m),
            ("a mezzogiorno e mezzo", 750),
            ("all'una e un quarto", 75),
        ]

    def _pl_times(self, h: int, m: int, late: int) -> tuple[list[tuple[str, int]], ...]:
        n, at, after = self._numbers, 60 * h, 60 * late
        of, named = _polish_ordinal(h, "ej"), _polish_ordinal(h, "a")
        twelve = [
            (f"o {of}", at),
            (f"o {h}", at),
            (f"o godzinie {h}", at),
            (f"o {h}:{m:02}", at + m),
            (f"o {h}.{m:02}", at + m),
            (f"o {of} {'zero ' * (m < 10)}{n[m]}", at + m),
            (f"o wpół do {of}", at - 30),
            (f"o wpół do {h}", at - 30),
            (f"kwadrans po {of}", at + 15),
            (f"dziesięć po {of}", at + 10),
            (f"za kwadrans {named}", at - 15),
            (f"za dwadzieścia {named}", at - 20),
        ]
        return twelve, [
            (f"o {late}:{m:02}", after + m),
            (f"o godz. {late}.{m:02}", after + m),
            (f"o {_polish_ordinal(late, 'ej')} trzydzieści", after + 30),
            (f"o {_polish_ordinal(late, 'ej')}", after),
        ]

    def day(self) -> Said:
        return self._day(*self._dates()[0])

    def past_day(self) -> Said:
        return self._day(*self._dates()[1])

    def _day(self, *forms: tuple[str, int | date]) -> Said:
        words, day = self._random.choice(forms)
        return Said(words, str(NOW.date() + timedelta(day) if isinstance(day, int) else day))

    def _dates(self) -> tuple[list[tuple[str, int | date]], ...]:
        """Coming days and past ones, each as a date or as a number of days from today."""
        random, n = self._random, self._numbers
        d, m, k, w = (random.randint(*span) for span in ((3, 28), (2, 12), (2, 12), (0, 4)))
        day, later = date(2027, m, d), date(2028, m, d)
        month, weekday = MONTHS[self.language].split()[m - 1], WEEKDAYS[self.language].split()[w]
        ahead, back = w + 2, w - 5
        match self.language:
            case "en":
                nth = f"{d}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(d % 20, 'th') }"
                return [
                    (f"on {month} {_english_ordinal(d)}", day),
                    (f"on the {_english_ordinal(d)} of {month}", day),
                    (f"on {month.title()} {nth}", day),
                    (f"on the {nth} of {month}", day),
                    (f"on {d} {month}", day),
                    (f"on {month} {d}, 2028", later),
                    (f"on {m}/{d}", day),
                    (f"on {m}/{d}/2028", later),
                    (f"on {day}", day),
                    (f"next {weekday}", ahead),
                    (f"on {weekday} next week", ahead),
                    ("the day after tomorrow", 2),
                    (f"in {n[k]} days", k),
                    (f"in {k} days", k),
                    (f"{n[k]} days from now", k),
                    ("a week from tomorrow", 8),
                ], [
                    (f"{n[k]} days ago", -k),
                    (f"{k} days ago", -k),
                    ("the day before yesterday", -2),
                    (f"last {weekday}", back),
                    ("two weeks ago", -14),
                ]
            case "fr":
                return [
                    (f"le {n[d]} {month}", day),
                    (f"le {d} {month}", day),
                    (f"le {d} {month} 2028", later),
                    (f"le {n[d]} {month} deux mille vingt-huit", later),
                    (f"le 1er {month}", day.replace(day=1)),
                    (f"le {d}/{m}", day),
                    (f"le {d:02}/{m:02}/2028", later),
                    (f"{weekday} prochain", ahead),
                    (f"{weekday} de la semaine prochaine", ahead),
                    (f"{weekday} {2 + ahead} janvier", ahead),
                    ("après-demain", 2),
                    (f"dans {n[k]} jours", k),
                    (f"dans {k} jours", k),
                    ("dans trois semaines", 21),
                ], [
                    (f"il y a {n[k]} jours", -k),
                    (f"il y a {k} jours", -k),
                    ("avant-hier", -2),
                    (f"{weekday} dernier", back),
                    ("il y a deux semaines", -14),
                ]
            case "it":
                the = "l'" if d in (8, 11) else "il "
                return [
                    (f"{the}{n[d]} {month}", day),
                    (f"{the}{d} {month}", day),
                    (f"{the}{d} {month} 2028", later),
                    (f"{the}{n[d]} {month} duemilaventotto", later),
                    (f"il 1° {month}", day.replace(day=1)),
                    (f"{the}{d}/{m}", day),
                    (f"{the}{d:02}/{m:02}/2028", later),
                    (f"{weekday} prossimo", ahead),
                    (f"{weekday} della prossima settimana", ahead),
                    (f"{weekday} {2 + ahead} gennaio", ahead),
                    ("dopodomani", 2),
                    (f"tra {n[k]} giorni", k),
                    (f"fra {k} giorni", k),
                    ("tra tre settimane", 21),
                ], [
                    (f"{n[k]} giorni fa", -k),
                    (f"{k} giorni fa", -k),
                    ("l'altro ieri", -2),
                    (f"{weekday} scorso", back),
                    ("due settimane fa", -14),
                ]
        ending = "ą" if weekday == "środę" else "y"
        return [
            (f"{_polish_ordinal(d, 'ego')} {month}", day),
            (f"{d} {month}", day),
            (f"{d} {month} 2028", later),
            (f"{d}-go {month}", day),
            (f"{d}.{m:02}.2028", later),
            (f"w przyszł{ending} {weekday}", ahead),
            (f"w{'e' * (weekday == 'wtorek')} {weekday} w przyszłym tygodniu", ahead),
            ("pojutrze", 2),
            (f"za {n[k]} dni", k),
            (f"za {k} dni", k),
            ("za trzy tygodnie", 21),
        ], [
            (f"{n[k]} dni temu", -k),
            (f"{k} dni temu", -k),
            ("przedwczoraj", -2),
            (f"w zeszł{ending} {weekday}", back),
            ("dwa tygodnie temu", -14),
        ]

    def length(self) -> Said:
        n, m = self._numbers, self._random.choice((5, 10, 15, 20, 25, 40, 45))
        forms = {
            "en": "for {} minutes|for an hour and a half|for half an hour|for 2 hours 15 minutes",
            "fr": "pendant {} minutes|pendant une heure et demie|pendant une demi-heure|"
            "pendant 2 heures et quart",
            "it": "per {} minuti|per un'ora e mezza|per mezz'ora|per 2 ore e un quarto",
            "pl": "na {} minut|na półtorej godziny|na pół godziny|na 2 godziny i 15 minut",
        }[self.language].split("|")
        said = [Said(forms[0].format(count), f"PT{m}M") for count in (m, n[m])]
        said += map(Said, forms[1:], ("PT1H30M", "PT30M", "PT2H15M"))
        return self._random.choice(said)


# For the morning, the afternoon and the evening.
_HALVES = {
    "en": (["in the morning", "am"], ["in the afternoon", "pm"], ["in the evening", "tonight"]),
    "fr": (["du matin"], ["de l'après-midi", "cet après-midi"], ["du soir", "ce soir"]),
    "it": (["di mattina", "del mattino"], ["del pomeriggio"], ["di sera", "stasera"]),
    "pl": (["rano"], ["po południu"], ["wieczorem", "dziś wieczorem"]),
}
