from datetime import UTC, datetime

import pytest

from memsteward.text.dates import named_periods

NOW = datetime(2024, 3, 20, 15, tzinfo=UTC).timestamp()


def days(query):
    return [
        tuple(datetime.fromtimestamp(edge, UTC).date().isoformat() for edge in period)
        for period in named_periods(query, NOW, [2023])
    ]


@pytest.mark.parametrize(
    "query",
    [
        "on 3 June, 2023",
        "the 3rd of june 2023",
        "June 3, 2023?",
        "Jun. 3",
        "2023-06-03",
        "3.6.2023",
        "２０２３年6月3日に",
        "6月3号",
        "2023년 6월 3일",
        "last week before June 3 2023",
    ],
)
def test_ways_to_name_one_day(query):
    assert days(query) == [("2023-06-03", "2023-06-04")]


@pytest.mark.parametrize(
    ("query", "first", "after"),
    [
        ("in December 2022", "2022-12-01", "2023-01-01"),
        ("in May", "2023-05-01", "2023-06-01"),
        ("during 2021", "2021-01-01", "2022-01-01"),
        ("yesterday", "2024-03-19", "2024-03-20"),
        ("昨天说的", "2024-03-19", "2024-03-20"),
        ("two weeks ago", "2024-03-03", "2024-03-10"),
        ("yesterday about the 2048 bit key", "2024-03-19", "2024-03-20"),
        ("the day before yesterday", "2024-03-18", "2024-03-19"),
        ("last Tuesday", "2024-03-19", "2024-03-20"),
        ("in the past 3 days", "2024-03-17", "2024-03-21"),
        ("since March", "2023-03-01", "2024-03-21"),
        ("since yesterday", "2024-03-19", "2024-03-21"),
        ("since 2022", "2022-01-01", "2024-03-21"),
        ("seit dem 3. Juni", "2023-06-03", "2024-03-21"),
        ("between March and May", "2023-03-01", "2023-06-01"),
        ("from June 3 to July 9, 2023", "2023-06-03", "2023-07-10"),
        ("between 2020 and 2021", "2020-01-01", "2022-01-01"),
        ("what did we do in may", "2023-05-01", "2023-06-01"),
        ("at the end of May", "2023-05-01", "2023-06-01"),
        ("en marzo de 2022", "2022-03-01", "2022-04-01"),
        ("в мае", "2023-05-01", "2023-06-01"),
    ],
)
def test_months_years_and_relative_dates(query, first, after):
    assert days(query) == [(first, after)]


@pytest.mark.parametrize(
    "query",
    [
        *("May I ask June?", "30 February 2023", "order 120234", "13月", "v1.2019"),
        *("this may be wrong", "step 3 may fail", "the log in may break", "a mail from June", "in April's office"),
        *("the 2048 bit key", "in 2048", "a limit of 2000 tokens", "port 2020", "it costs $1999", "in 1920x1080"),
        *("PyCharm 2023.2", "CVE-2021-44", "the last week of the trip", "I ate 2 mars bars", "1024 and 2000"),
    ],
)
def test_look_alikes_name_no_period(query):
    assert days(query) == []


THREE_DAYS_AGO = """three days ago|vor drei Tagen|il y a trois jours|hace tres dias|há 3 dias|tre giorni fa|\
drie dagen geleden|üç gün önce|trzy dni temu|tiga hari yang lalu|för tre dagar sedan|kolme päivää sitten|\
acum trei zile|for tre dage siden|for tre dager siden|před třemi dny|három nappal ezelőtt|ba ngày trước|fa tres dies|\
pre tri dana|пре три дана|prieš tris dienas|kolme päeva eest|duela hiru egun|3 lá ó shin|antaŭ tri tagoj|\
matsatsi a mararo a fetileng|три дня назад|три дні тому|قبل ثلاثة أيام|قبل ٣ أيام|سه روز پیش|तीन दिन पहले|\
तीन दिन पहिले|πριν από τρεις ημέρες|3 நாட்களுக்கு முன்|երեք օր առաջ|מיט דריי טעג צוריק|我三天前说了什么|\
３日前の話|三日前|3일 전에|사흘 전에"""
LAST_WEEKEND = """What did I do last weekend?|Was war letztes Wochenende?|am vergangenen Wochenende|\
le week-end dernier|el fin de semana pasado|lo scorso fine settimana|geçen hafta sonu|w zeszły weekend|\
на прошлых выходных|το περασμένο Σαββατοκύριακο|上周末去了哪里|先週末は何をした|지난 주말에|cuối tuần trước"""


@pytest.mark.parametrize("query", THREE_DAYS_AGO.split("|"))
def test_three_days_ago_in_every_language(query):
    assert days(query) == [("2024-03-17", "2024-03-18")]


@pytest.mark.parametrize("query", LAST_WEEKEND.split("|"))
def test_last_weekend_is_its_saturday_and_sunday(query):
    assert days(query) == [("2024-03-16", "2024-03-18")]


@pytest.mark.parametrize(
    ("query", "first", "after"),
    [
        ("Qu'est-ce que j'ai dit hier ?", "2024-03-19", "2024-03-20"),
        ("Dün ne konuştuk?", "2024-03-19", "2024-03-20"),
        ("in der letzten Woche", "2024-03-07", "2024-03-20"),
        ("la semaine derniere", "2024-03-07", "2024-03-20"),
        ("vor einer Woche", "2024-03-10", "2024-03-17"),
        ("неделю назад", "2024-03-10", "2024-03-17"),
        ("قبل يومين", "2024-03-18", "2024-03-19"),
        ("两周前", "2024-03-03", "2024-03-10"),
        ("három napja", "2024-03-17", "2024-03-18"),
        ("上上周末", "2024-03-09", "2024-03-11"),
        ("the weekend before last", "2024-03-09", "2024-03-11"),
        ("十三天前", "2024-03-07", "2024-03-08"),
        ("eleven days ago", "2024-03-09", "2024-03-10"),
        ("letzten Montag", "2024-03-18", "2024-03-19"),
        ("上周五", "2024-03-15", "2024-03-16"),
        ("since Monday", "2024-03-18", "2024-03-21"),
        ("el año pasado", "2023-01-01", "2024-01-01"),
    ],
)
def test_other_recent_times(query, first, after):
    assert days(query) == [(first, after)]


@pytest.mark.parametrize(
    "query",
    [
        *("Wer wohnt hier?", "Wie is hier de baas?", "è bello ma costa troppo", "Who is Chris Hoy?", "a dun horse"),
        *("plans for this weekend", "a few days ago", "birkaç gün önce", "Ich bin in Eile", "1.5 days ago"),
        *("四十天前", "이주 전략"),
    ],
)
def test_other_languages_words_name_no_period(query):
    assert days(query) == []
