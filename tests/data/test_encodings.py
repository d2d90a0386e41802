"""All the texts here are synthetic."""

import pytest

from fieldlift.data.datasets import Source
from fieldlift.envs.questions.files import read_questions
from fieldlift.envs.triage.reader import read_tickets
from fieldlift.errors import InputError
from fieldlift.textfile import read_text
from tests.envs.trading.books.samples import CLEAN, HEADER, ROWS, TRADES, read, saved, workbook
from tests.helpers import cli

QUERIES = {
    "cp1251": ["Где моя новая карта", "Хочу войти в приложение", "Почему перевод отклонён"],
    "cp1252": ["Où est ma nouvelle carte", "Le café a facturé 5 €", "Mon virement a été refusé"],
    "cp1250": ["Gdzie jest moja nowa karta", "Nie mogę się zalogować", "Dlaczego przelew został odrzucony"],
    "cp932": ["新しいカードはどこですか", "アプリにログインできません", "送金が拒否されたのはなぜですか"],
    "gbk": ["我的新卡在哪里", "我无法登录应用程序", "为什么我的转账被拒绝了"],
    "cp874": ["บัตรใหม่ของฉันอยู่ที่ไหน", "ฉันเข้าสู่ระบบไม่ได้", "ทำไมการโอนเงินถูกปฏิเสธ"],
}


def query_file(folder, texts, encoding):
    return saved(folder, "\r\n".join(["text,label", *(f"{text},a" for text in texts)]).encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_read_without_being_named(tmp_path, encoding):
    texts = [text for queries in QUERIES.values() for text in queries]
    tickets, _ = read_tickets(str(query_file(tmp_path, texts, encoding)))
    assert {ticket.text for ticket in tickets} == set(texts)


@pytest.mark.parametrize("code_page", QUERIES)
def test_a_code_page_is_never_guessed_and_is_read_when_it_is_named(tmp_path, code_page):
    path = str(query_file(tmp_path, QUERIES[code_page], code_page))
    with pytest.raises(InputError, match=r"line \d can't be decoded\. Name its encoding with --encoding"):
        read_tickets(path)
    tickets, _ = read_tickets(path, {}, code_page)
    assert {ticket.text for ticket in tickets} == set(QUERIES[code_page])


def test_one_sign_in_a_question_is_not_turned_into_another(tmp_path):
    path = saved(tmp_path, "question,answer\nWhat is 6 \xd7 7?,42\nWhat is 1 + 1?,2\n".encode("cp1252"))
    command = ("run", "--env", "qa", "--model", "scripted:expert", "--dataset", path, "--dry-run")
    refused = cli(*command)
    assert refused.code == 2
    assert "--encoding cp1252" in refused.err
    questions, _ = read_questions(Source(str(path), encoding="cp1252"))
    assert questions[1].text == "What is 6 \xd7 7?"


@pytest.mark.parametrize("amount", ["£1250.75", "1250.75 €", "1\xa0250.75", "¥1250.75"])
def test_amounts_in_windows_1252_are_read(tmp_path, amount):
    content = CLEAN.replace("1250.75", amount).encode("cp1252")
    assert read(tmp_path, content, encoding="cp1252").replayable() == TRADES


def test_a_config_or_a_prompt_that_is_not_unicode_gets_a_remedy_that_needs_no_flag(tmp_path):
    text = "Where is my new card?\n" * 30_000 + "I paid at the café"
    assert read_text(saved(tmp_path, text.encode())) == text
    with pytest.raises(InputError, match=r"line 30001 can't be decoded\. Save it as UTF-8 text\.$"):
        read_text(saved(tmp_path, text.encode("cp1252")))


def test_a_book_in_another_code_page_points_to_the_encoding_option(tmp_path):
    path = saved(tmp_path, CLEAN.replace("Net profit", "Прибыль").encode("cp1251"))
    command = ("book", path, "--column", "net_profit=Прибыль", "--json")
    assert "with --encoding" in cli(*command).err
    assert cli(*command, "--encoding", "cp1251").json()["net_profit"] == "1244.65"


def test_every_command_takes_an_encoding(tmp_path):
    rates = saved(tmp_path, "seed,empty,память\n1,0.5,0.6\n".encode("cp866"), "rates.csv")
    assert "Lift of память" in cli("stats", rates, "--encoding", "cp866").out
    book = saved(tmp_path, CLEAN.replace("GBPUSD", "ЗОЛОТО").encode("cp866"), "trades.csv")
    assert "ЗОЛОТО" in cli("book", book, "--encoding", "cp866").out
    queries = saved(
        tmp_path,
        b"text,label\n"
        + b"".join(f"вопрос {n},{label}\n".encode("cp866") for n, label in enumerate(["вход", "карта"] * 9)),
    )
    config = saved(tmp_path, 'env = "triage"\nretriever = "strict"\nencoding = "cp866"', "run.toml")
    result = cli("run", config, "--model", "scripted:follower", "--dataset", queries, "--dry-run")
    assert "карта" in result.out


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("utf-8", "line 2 can't be decoded"), ("klingon", "Unknown --encoding"), ("hex", "Unknown --encoding")],
)
def test_a_wrong_encoding_is_refused(tmp_path, encoding, message):
    with pytest.raises(InputError, match=message):
        read_tickets(str(query_file(tmp_path, QUERIES["cp1251"], "cp1251")), {}, encoding)


def test_an_encoding_that_would_have_no_effect_is_refused(tmp_path):
    path = workbook(tmp_path / "b.xlsx", Trades=[HEADER, *ROWS])
    assert "applies only to text files" in cli("book", path, "--encoding", "cp1251").err
