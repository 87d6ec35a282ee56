"""The shop's tools. Each reads its input as JSON on stdin, and prints its result."""

import json
import os
import sys

STOCK = {"oak plank": (64, 12.5), "pine plank": (0, 4.0), "walnut board": (9, 38.0)}
BULK_QUANTITY, BULK_DISCOUNT = 20, 0.1


def look_up(item: str) -> tuple[int, float]:
    if item not in STOCK:
        sys.exit(f"We don't sell {item!r}. We sell: {', '.join(STOCK)}.")
    return STOCK[item]


def stock(item: str) -> str:
    count, price = look_up(item)
    return json.dumps({"item": item, "in_stock": count, "euros": price})


def quote(item: str, quantity: int) -> str:
    _, price = look_up(item)
    discount = BULK_DISCOUNT if quantity >= BULK_QUANTITY else 0
    return json.dumps(
        {"euros": price * quantity * (1 - discount), "discount": discount}
    )


def refund(order: str) -> str:
    return (
        f"Order {order} is refunded, with the reference {os.environ['ARNESE_CALL_ID']}."
    )


print(globals()[sys.argv[1]](**json.load(sys.stdin)))
