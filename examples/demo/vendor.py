"""Makes up a vendor's price lists. Each night a few products go, come or change, until one export goes wrong."""

import csv
import io
import itertools
import random

_MATERIALS = ["Ash", "Birch", "Brass", "Copper", "Cork", "Glass", "Linen", "Oak", "Slate", "Steel"]
_THINGS = ["bench", "bowl", "clock", "frame", "hook", "lamp", "mirror", "shelf", "stool", "tray"]


def price_lists():
    dice = random.Random(1)
    products = [
        {
            "sku": f"P{number}",
            "name": f"{material} {thing}, size {size}",
            "price": f"{dice.randrange(5, 200)}.99",
            "in_stock": "yes",
        }
        for number, (material, thing, size) in enumerate(itertools.product(_MATERIALS, _THINGS, range(1, 12)), 1000)
    ]
    dice.shuffle(products)
    today, to_come = products[:1000], products[1000:]
    while True:
        yield today
        added = [to_come.pop() for _ in range(dice.randrange(3, 9))]
        today = [dict(product) for product in today[dice.randrange(2, 7) :] + added]
        for product in dice.sample(today, dice.randrange(12, 24)):
            product["price"] = f"{float(product['price']) + dice.randrange(1, 9):.2f}"
        for product in dice.sample(today, dice.randrange(4, 10)):
            product["in_stock"] = {"yes": "no", "no": "yes"}[product["in_stock"]]
        dice.shuffle(today)


def botched(products):
    """The list cut short, and with no price for anything of brass."""
    return [product | {"price": "0.00"} if "Brass" in product["name"] else product for product in products[:800]]


def as_csv(products, exported_at):
    text = io.StringIO()
    writer = csv.DictWriter(text, [*products[0], "exported_at"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(product | {"exported_at": f"{exported_at:%FT%RZ}"} for product in products)
    return text.getvalue()
