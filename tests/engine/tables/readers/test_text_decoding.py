import pytest

from engine.errors import InputError
from engine.tables.readers.loading import read_table, read_text
from engine.tables.readers.text_decoding import AmbiguousEncodingError
from tests.engine.tables.examples import CLEAN, EUROPEAN, assert_reads_as_clean


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_western_encodings_are_detected(encoding, save_file):
    assert_reads_as_clean(read_table(save_file(EUROPEAN.encode(encoding))))


@pytest.mark.parametrize("plain_rows", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp932", ["東京", "りんご", "表示"]), ("cp949", ["서울", "부산", "사과"]), ("cp1252", ["£5", "Café"])],
)
def test_encoding_is_detected_from_few_words_at_any_offset(encoding, words, plain_rows, save_file):
    text = "name,stock\n" + "paper clips,12\n" * plain_rows + "".join(f"{word},3\n" for word in words)
    assert read_table(save_file(text.encode(encoding))).columns[0].raw_texts[-len(words) :] == words


def test_ambiguous_encoding_raises_with_previews(save_file):
    path = save_file("name,qty\nｶﾀｶﾅ,3\n売上,4\n".encode("cp932"))
    with pytest.raises(AmbiguousEncodingError, match="--encoding") as caught:
        read_table(path)
    assert "売上" in caught.value.previews["cp932"]
    assert len(caught.value.previews) > 1


def test_explicit_encoding_overrides_detection(save_file):
    path = save_file("name,qty\nｶﾀｶﾅ,3\n売上,4\n".encode("cp932"))
    assert read_table(path, encoding="cp932").get_row(1) == ["売上", "4"]


@pytest.mark.parametrize(
    ("encoding", "message"), [("utf-8", "not all utf-8"), ("rot13", "no encoding"), ("x", "no enc")]
)
def test_wrong_encoding_is_rejected(encoding, message, save_file):
    with pytest.raises(InputError, match=message):
        read_table(save_file(CLEAN.encode("cp1252")), encoding=encoding)


def test_read_text_removes_bom_and_normalizes_line_endings(save_file):
    assert read_text(save_file("\ufeffé\r\nb".encode("utf-8")), "utf-8") == "é\nb"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Łódź", "Gdańsk", "Wrocław"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Třebíč"]),
        ("cp1251", ["Пермь"]),
        ("cp1254", ["Iğdır", "Muğla", "Şanlıurfa"]),  # noqa: RUF001
        ("gbk", ["上海", "广州", "深圳"]),
        ("big5", ["高雄", "臺中", "新竹"]),
        ("cp1252", ["São Paulo", "Köln", "Málaga"]),
        ("cp1252", ["5 °C", "41 °F"]),
        ("cp1252", ["3 × 4 m²"]),
    ],
)
def test_read_table_detects_regional_encoding(encoding, words, save_file):
    text = "name,stock\n" + "".join(f"{word},3\n" for word in words)
    assert read_table(save_file(text.encode(encoding))).columns[0].raw_texts == words
