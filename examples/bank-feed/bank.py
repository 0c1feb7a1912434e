"""Plays the bank: writes a week of its files to out/, and the keys that open them to keys.json.

python bank.py
"""

import io
import json
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

from pysequoia import Tsk, encrypt

HERE = Path(__file__).resolve().parent
# 2 and 3 May are a weekend, and 4 May is a bank holiday.
DAYS = [date(2026, 4, 30), *(date(2026, 5, day) for day in (1, 5, 6, 7))]
LOSES_A_ROW = date(2026, 5, 5), "holdings"
IS_CUT_SHORT = date(2026, 5, 6), "accounts"


def books(day):
    """The bank's tables on a business day, each with its header. Every day one account closes and one opens."""
    age = DAYS.index(day)
    numbers = range(101 + age, 113 + age)
    accounts = [(f"A{n}", f"Client {n}", f"{n * 97.25 + age * 40 * (n % 4 == 0):,.2f}") for n in numbers]
    holdings = [(f"A{n}", fund, f"{n * 11 + age * (n % 5 == 0):,}") for n in numbers for fund in ("GILTS", "WORLD")]
    return {
        "accounts": [("account", "holder", "balance"), *accounts],
        "holdings": [("account", "fund", "units"), *holdings],
    }


def zipped(day, name, table):
    """The table between the line that gives its date and the one that gives its count and sum, in an archive."""
    total = sum(Decimal(row[-1].replace(",", "")) for row in table[1:])
    lines = [f"HDR|{day:%Y%m%d}|{name.upper()}", *map("|".join, table), f"TRL|{len(table) - 1:06}|{total}"]
    if (day, name) == LOSES_A_ROW:
        del lines[5]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr(f"{name}.csv", "".join(f"{line}\r\n" for line in lines))
    return archive.getvalue()


def main():
    ours, banks = Tsk.generate("Shop <data@shop.example>"), Tsk.generate("Bank <feeds@bank.example>")
    keys = {"private_key": str(ours), "signer_key": str(banks.extract_certificate())}
    (HERE / "keys.json").write_text(json.dumps(keys))
    (HERE / "out").mkdir(exist_ok=True)
    for day in DAYS:
        for name, table in books(day).items():
            message = encrypt(zipped(day, name, table), [ours.extract_certificate()], banks.signer(), armor=False)
            sent = message[:-200] if (day, name) == IS_CUT_SHORT else message
            (HERE / "out" / f"{name}_{day:%Y%m%d}.zip.pgp").write_bytes(sent)


if __name__ == "__main__":
    main()
