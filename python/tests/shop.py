from langchain_core.tools import tool

PRICES = {"kettle": 30, "teapot": 18}


@tool
def price(item: str) -> int:
    """Look up an item's price, in euros."""
    if item not in PRICES:
        raise ValueError(f"the shop sells only {', '.join(PRICES)}")
    return PRICES[item]


def shipping(country: str, kilos: float = 1) -> str:
    """Quote the cost of shipping a parcel."""
    return f"{4 * kilos:.2f} euros to {country}"
