"""Says what msgspec found wrong with some JSON, in words for whoever sent it."""

import re

import msgspec

_TYPES = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}
_COMPARISONS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}


def _types(union: str) -> str:
    return " or ".join(_TYPES.get(name, name) for name in union.split(" | "))


def _reason(text: str) -> str:
    if text.startswith("Object missing required field"):
        return "is missing"
    if text.startswith("Object contains unknown field"):
        return "is not a field here"
    if found := re.fullmatch(r"Expected `(.+)`, got `(.+)`", text):
        return f"must be {_types(found[1])}, not {_types(found[2])}"
    if re.fullmatch(r"Expected `\w+` of length >= 1", text):
        return "must not be empty"
    if found := re.fullmatch(r"Expected `(\w+)` of length ([<>]=) (\d+)", text):
        return f"must have {_COMPARISONS[found[2]]} {found[3]} {'characters' if found[1] == 'str' else 'items'}"
    if found := re.fullmatch(r"Expected `\w+` ([<>]=?) (\S+?)(\.0)?", text):
        return f"must be {_COMPARISONS[found[1]]} {found[2]}"
    if found := re.fullmatch(r"Invalid (?:enum )?value (.+)", text, re.DOTALL):
        return f"{found[1][:200]} is not one of the choices"
    if text.endswith("out of range"):
        return "is too large a number"
    return "is not in the form that it must have" if text.startswith(("Expected", "Invalid")) else text


def in_plain_words(error: ValueError | msgspec.DecodeError) -> tuple[str, str]:
    """The field at fault, or `body`, and the reason. msgspec gives both only inside its message."""
    text = str(error)
    if not isinstance(error, msgspec.ValidationError):
        if isinstance(error, UnicodeError):
            return "body", "is not valid JSON: it must be in UTF-8"
        place = re.search(r"\(byte (\d+)\)", text)
        return "body", f"is not valid JSON: {f'see byte {place[1]}' if place else 'it ends too soon'}"
    reason, _, path = text.partition(" - at `$")
    named = re.findall(r"field `(.+)`", reason, re.DOTALL)
    return ".".join([*filter(None, [path.strip(".`")]), *named]) or "body", _reason(reason)
