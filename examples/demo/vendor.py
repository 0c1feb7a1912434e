"""Makes up a vendor's price list for two nights. On the second, a few products have gone, come or changed."""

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
    before, after = products[:1000], [dict(product) for product in products[4:1007]]
    for product in after[:18]:
        product["price"] = f"{float(product['price']) + dice.randrange(1, 9):.2f}"
    for product in after[15:23]:
        product["in_stock"] = "no"
    dice.shuffle(after)
    return before, after


def as_csv(products, exported_at):
    text = io.StringIO()
    writer = csv.DictWriter(text, [*products[0], "exported_at"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(product | {"exported_at": f"{exported_at:%FT%RZ}"} for product in products)
    return text.getvalue()
