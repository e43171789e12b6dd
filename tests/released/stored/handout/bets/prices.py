import csv
from pathlib import Path


def load():
    with Path(__file__).with_name("prices.csv").open() as file:
        return {row["item"]: float(row["price"]) for row in csv.DictReader(file)}
