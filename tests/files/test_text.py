import random

import pytest

from grader.files.text import decode

WESTERN = ["Zoë", "José Núñez", "Søren Ærø", "O’Neil", "Ada", "x = a[:, 0] ** -2  # µ", "{}", "€"]
OTHERS = ["Иван", "李雷", "Nguyễn", "محمد", "😀", "θ ≤ 1 → ∞", "# ───┼───", "\x1b[0m\x0c"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_short_texts_come_back_from_every_documented_encoding(codec):
    generator = random.Random(5)
    lines = WESTERN if codec == "cp1252" else WESTERN + OTHERS
    for _ in range(150):
        text = "id: 1\n" + "\n".join(generator.choices(lines, k=generator.randint(1, 4)))
        assert decode(text.encode(codec)) == text


def test_only_a_comment_at_the_top_declares_an_encoding():
    code = 'mail = open("mail.txt", encoding="latin-1")\nword = "é"\n# coding: cp1251\n'
    assert decode(code.encode()) == code


def test_nothing_is_text_and_a_picture_is_not():
    assert decode(b"") == ""
    assert decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))) is None
