import pytest

from ladder.config import read_toml

WORDS = [
    ("cp1252", "größe", "geprüft", "mäßig"),
    ("cp1252", "tamaño", "no", "sí"),
    ("cp1252", "temp °C", "bad", "café"),
    ("cp1250", "šířka", "dobrý", "vadný"),
    ("cp1251", "вес", "брак", "годен"),
    ("cp1253", "βάρος", "κακό", "καλό"),
    ("cp932", "重さ", "不良", "合格"),
    ("gbk", "重量", "不良", "合格"),
    ("cp949", "무게", "불량", "합격"),
]


@pytest.mark.parametrize(("page", "name", "first", "second"), WORDS)
def test_a_code_page_is_guessed_and_named_with_a_word(read, capsys, page, name, first, second):
    rows = "".join(f"{n * 0.37:.2f},{(first, second, '')[n % 3]}\r\n" for n in range(150))
    preprocessor = read(f"{name},label\r\n{rows}".encode(page)).preprocessor
    assert (tuple(preprocessor.schema.features), preprocessor.task.classes) == (
        (name,),
        (first, second),
    )
    log = capsys.readouterr().err
    assert "which is a guess" in log and repr(name.split()[-1]) in log


def test_the_first_letter_beyond_ascii_may_come_late(read):
    text = "a,b,label\n" + f"1,{'0' * 500},x\n" * 2200 + "2,1,geprüft\n"
    assert read(text.encode("cp1252")).task.classes == ("geprüft", "x")


def test_json_lines_svmlight_and_settings_are_decoded_alike(read, save):
    lines = '{"a": 1, "label": "годен"}\n{"a": 2, "label": "брак"}\n'
    assert read(lines.encode("koi8-r"), encoding="koi8-r").task.classes == (
        "брак",
        "годен",
    )
    assert read("1 1:2\n2 2:1\n".encode("utf-16"), "a.svm").task.classes == (1, 2)
    for page in ("cp1252", "utf-16", "utf-8-sig"):
        assert read_toml(save('sheet = "Größe"\n'.encode(page), "a.toml")) == {"sheet": "Größe"}
