import random
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

import pytest

from grader.quiz.numbers import exact, read_probability, readings, rounded, tolerance
from grader.quiz.wording import with_article


@pytest.mark.parametrize("text", ["1%", "0.01", "1/100", ".01", "0,01", "1 %", "1e-2", "10/1,000"])
def test_spellings_of_one_percent(text):
    assert read_probability(text) == Fraction(1, 100)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5", "write 5%"),
        ("150%", "above 1"),
        ("3/2", "above 1"),
        *[(text, "not a probability") for text in ["-0.1", "1/0", "nan", "inf", "", "1e999999"]],
    ],
)
def test_what_is_no_probability(text, message):
    with pytest.raises(ValueError, match=message):
        read_probability(text)


def test_any_text_is_read_or_passed_over():
    draw = random.Random(1)
    found = [
        readings("".join(draw.choices("0123456789.,/% e-'½٣of", k=draw.randrange(9))))
        for _ in range(5000)
    ]
    assert all(value >= 0 for values in found for value in values)
    assert 200 < sum(map(bool, found)) < 4000


def test_printing_agrees_with_decimal_and_reads_back():
    draw = random.Random(2)
    for _ in range(2000):
        value = Fraction(draw.randrange(1, 9999), draw.choice([10**4, 10**7, 10_007]))
        quotient = Decimal(value.numerator) / value.denominator
        assert Decimal(rounded(value)) == Context(3, ROUND_HALF_UP).plus(quotient)
        assert read_probability(exact(value)) == value
        assert abs(Fraction(rounded(value)) - value) <= tolerance(value) <= value / 20
        if value < 0.9:
            assert abs(Fraction(rounded(value, 2)) - value) <= tolerance(value)


def test_no_answer_accepts_both_eight_and_ten_thousandths():
    for answer in (Fraction(n, 10**5) for n in range(700, 1101)):
        assert max(abs(answer - Fraction(n, 1000)) for n in (8, 10)) > tolerance(answer)


@pytest.mark.parametrize("phrase", ["an 8%", "an 80%", "an 11.5%", "an 18%", "a 1.8%", "a 0.8%"])
def test_articles(phrase):
    assert with_article(phrase.split()[1]) == phrase
